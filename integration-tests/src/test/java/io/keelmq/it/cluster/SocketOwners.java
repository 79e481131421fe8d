package io.keelmq.it.cluster;

import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Optional;

/** Finds, in {@code /proc}, which of a cluster's processes opened a connection to one of its proxies. */
final class SocketOwners {
    private static final List<Path> TABLES = List.of(Path.of("/proc/net/tcp6"), Path.of("/proc/net/tcp"));
    private static final int LOCAL_ADDRESS = 1;
    private static final int REMOTE_ADDRESS = 2;
    private static final int INODE = 9;

    /** The kernel may skip a row while other sockets open and close. */
    private static final int READINGS = 5;

    private SocketOwners() {}

    static Optional<Node> find(int fromPort, int toPort, Collection<Node> nodes) throws IOException {
        for (int reading = 0; reading < READINGS; reading++) {
            Optional<Path> socket = socket(":%04X".formatted(fromPort), ":%04X".formatted(toPort));
            if (socket.isPresent()) {
                return nodes.stream()
                        .filter(node -> node.isAlive() && holds(node, socket.get()))
                        .findFirst();
            }
        }
        return Optional.empty();
    }

    private static Optional<Path> socket(String from, String to) throws IOException {
        for (Path table : TABLES) {
            for (String row : Files.exists(table) ? Files.readAllLines(table) : List.<String>of()) {
                if (row.contains(from)) {
                    String[] columns = row.strip().split(" +", -1);
                    if (columns[LOCAL_ADDRESS].endsWith(from) && columns[REMOTE_ADDRESS].endsWith(to)) {
                        return Optional.of(Path.of("socket:[" + columns[INODE] + "]"));
                    }
                }
            }
        }
        return Optional.empty();
    }

    private static boolean holds(Node node, Path socket) {
        try (DirectoryStream<Path> descriptors = Files.newDirectoryStream(Path.of("/proc/" + node.pid() + "/fd"))) {
            for (Path descriptor : descriptors) {
                if (pointsTo(descriptor, socket)) {
                    return true;
                }
            }
            return false;
        } catch (IOException | DirectoryIteratorException exited) {
            return false;
        }
    }

    private static boolean pointsTo(Path descriptor, Path socket) throws IOException {
        try {
            return Files.readSymbolicLink(descriptor).equals(socket);
        } catch (NoSuchFileException closedMeanwhile) {
            return false;
        }
    }
}

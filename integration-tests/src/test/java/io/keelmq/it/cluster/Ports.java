package io.keelmq.it.cluster;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/**
 * Hands out free loopback ports from below the kernel's ephemeral range, so that no outgoing connection
 * takes a server's port while that server is down.
 */
public final class Ports {
    private static final int COUNT = 10_000;

    /** Maven may run the tests in two JVMs at once. */
    private static final int FIRST = 12_000 + Integer.getInteger("keelmq.fork", 0) % 2 * COUNT;

    private static int next = ThreadLocalRandom.current().nextInt(COUNT);

    private Ports() {}

    public static int free() {
        return freeRun(1);
    }

    /** The first of several free ports in a row, for a server that also uses those above its own. */
    public static synchronized int freeRun(int length) {
        for (int tried = 0; tried < COUNT; tried++) {
            int port = FIRST + next % COUNT;
            next += length;
            if (IntStream.range(port, port + length).allMatch(Ports::isFree)) {
                return port;
            }
        }
        throw new IllegalStateException("no free port from " + FIRST + " to " + (FIRST + COUNT));
    }

    static String address(int port) {
        return "127.0.0.1:" + port;
    }

    private static boolean isFree(int port) {
        try (var _ = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
            return true;
        } catch (IOException inUse) {
            return false;
        }
    }
}

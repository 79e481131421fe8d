package io.keelmq.it.cluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A child cgroup that limits the memory of the processes started in it, page cache included. Linux only. */
public record MemoryCgroup(Path directory) implements AutoCloseable {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");

    /** This process's own memory cgroup. */
    public static Path own() throws IOException {
        List<String[]> lines = Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
                .map(line -> line.split(":", 3))
                .toList();
        for (String[] line : lines) {
            if (List.of(line[1].split(",", -1)).contains("memory")) {
                return Path.of(ROOT + "/memory" + line[2]);
            }
        }
        return Path.of(ROOT + lines.getLast()[2]);
    }

    public static MemoryCgroup create(Path parent, String name, long limitBytes) throws IOException {
        Path directory = parent.resolve("keelmq-" + ProcessHandle.current().pid() + "-" + name);
        Files.createDirectory(directory);
        try {
            Path version1 = directory.resolve("memory.limit_in_bytes");
            Path limit = Files.exists(version1) ? version1 : directory.resolve("memory.max");
            if (!Files.exists(limit)) {
                throw new IOException(parent + " does not hand the memory controller down to its children");
            }
            Files.writeString(limit, Long.toString(limitBytes));
        } catch (IOException e) {
            Files.delete(directory);
            throw e;
        }
        return new MemoryCgroup(directory);
    }

    public Jvm confine(Jvm jvm) {
        Stream<String> enter =
                Stream.of("sh", "-c", "echo $$ > \"$0/cgroup.procs\" && exec \"$@\"", directory.toString());
        return new Jvm(Stream.concat(enter, jvm.prefix().stream()).toList(), jvm.options());
    }

    /** After its processes have ended. */
    @Override
    public void close() throws IOException {
        Files.delete(directory);
    }
}

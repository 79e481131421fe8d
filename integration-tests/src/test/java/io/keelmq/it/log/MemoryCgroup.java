package io.keelmq.it.log;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A child of this process's own memory cgroup. Where one cannot be made, the test is skipped. */
final class MemoryCgroup implements AutoCloseable {
    private final Path group;

    MemoryCgroup(long limitBytes) throws IOException {
        Path parent = own();
        assumeTrue(Files.isWritable(parent), "cannot make a cgroup under " + parent);
        group = Files.createDirectory(parent.resolve("keelmq-test-" + System.nanoTime()));
        Path limit = group.resolve(Files.exists(group.resolve("memory.max")) ? "memory.max" : "memory.limit_in_bytes");
        if (!Files.exists(limit)) {
            close();
            assumeTrue(false, "the memory controller is not delegated to " + parent);
        }
        Files.writeString(limit, Long.toString(limitBytes));
    }

    /** Words that run the command after them in this cgroup. */
    List<String> prefix() {
        return List.of(
                "sh",
                "-c",
                "echo $$ > \"$0\" && exec \"$@\"",
                group.resolve("cgroup.procs").toString());
    }

    @Override
    public void close() throws IOException {
        Files.delete(group);
    }

    private static Path own() throws IOException {
        String unified = "/";
        for (String line : Files.readAllLines(Path.of("/proc/self/cgroup"))) {
            String[] fields = line.split(":", 3);
            if (fields[1].equals("memory")) {
                return Path.of("/sys/fs/cgroup/memory", fields[2]);
            }
            unified = fields[1].isEmpty() ? fields[2] : unified;
        }
        return Path.of("/sys/fs/cgroup", unified);
    }
}

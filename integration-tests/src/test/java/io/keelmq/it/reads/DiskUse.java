package io.keelmq.it.reads;

import io.keelmq.it.cluster.Node;
import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.OpenOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What the kernel says of a broker's disk. Linux only. */
public final class DiskUse {
    private static final int BLOCK_BYTES = 1 << 20;

    private DiskUse() {}

    /** All that the process has made the disk read, of any file. */
    public static long bytesRead(Node broker) throws IOException {
        return Files.readAllLines(Path.of("/proc/" + broker.pid() + "/io")).stream()
                .filter(line -> line.startsWith("read_bytes:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    /** Oldest first. */
    static List<Path> segments(Node broker) throws IOException {
        try (Stream<Path> files = Files.list(broker.directory().resolve("commitlog"))) {
            return files.sorted().toList();
        }
    }

    /** Bytes a second of plain sequential reads of uncached files, either past the page cache or with its read-ahead. */
    static double sequentialRate(List<Path> files, boolean direct) throws IOException {
        Set<OpenOption> options =
                direct ? Set.of(StandardOpenOption.READ, directOption()) : Set.of(StandardOpenOption.READ);
        ByteBuffer block = ByteBuffer.allocateDirect(BLOCK_BYTES + 4096).alignedSlice(4096);
        long bytes = 0;
        long nanos = 0;
        for (Path file : files) {
            long size = Files.size(file);
            NativeCalls.evict(file, 0, size);
            long startNanos = System.nanoTime();
            try (FileChannel channel = FileChannel.open(file, options)) {
                for (long at = 0; at + BLOCK_BYTES <= size; at += BLOCK_BYTES) {
                    bytes += channel.read(block.clear().limit(BLOCK_BYTES), at);
                }
            }
            nanos += System.nanoTime() - startNanos;
            NativeCalls.evict(file, 0, size);
        }
        return bytes * 1e9 / nanos;
    }

    /** The JDK's O_DIRECT. Naming its class draws a compiler warning that cannot be suppressed. */
    private static OpenOption directOption() throws IOException {
        try {
            return (OpenOption) Class.forName("com.sun.nio.file.ExtendedOpenOption")
                    .getField("DIRECT")
                    .get(null);
        } catch (ReflectiveOperationException e) {
            throw new IOException("this JDK cannot read with O_DIRECT", e);
        }
    }
}

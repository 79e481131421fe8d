package io.keelmq.it.store;

import io.keelmq.it.cluster.Node;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a broker's process holds.
 *
 * @param storeMappings those of the mappings that are of the broker's own files
 * @param liveHeapMib after a full collection
 */
record Footprint(long files, long mappings, long storeMappings, long threads, long liveHeapMib) {
    static Footprint of(Node broker) throws IOException {
        Path process = Path.of("/proc", Long.toString(broker.pid()));
        List<String> maps = Files.readAllLines(process.resolve("maps"));
        long own = maps.stream()
                .filter(line -> line.contains(broker.directory().toString()))
                .count();
        return new Footprint(
                count(process.resolve("fd")), maps.size(), own, count(process.resolve("task")), liveHeap(broker) >> 20);
    }

    private static long count(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.count();
        }
    }

    private static long liveHeap(Node broker) throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        Process histogram = new ProcessBuilder(jcmd, Long.toString(broker.pid()), "GC.class_histogram")
                .redirectErrorStream(true)
                .start();
        String report = new String(histogram.getInputStream().readAllBytes(), StandardCharsets.UTF_8).strip();
        if (!report.contains("\nTotal")) {
            throw new IOException("jcmd gave no class histogram: " + report);
        }
        return Long.parseLong(report.substring(report.lastIndexOf(' ') + 1));
    }

    @Override
    public String toString() {
        return "%d open files, %d mappings (%d of the store), %d threads, %d MiB live heap"
                .formatted(files, mappings, storeMappings, threads, liveHeapMib);
    }
}

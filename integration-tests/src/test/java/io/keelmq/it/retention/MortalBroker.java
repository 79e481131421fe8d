package io.keelmq.it.retention;

import io.keelmq.broker.Broker;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.Sabotage;
import io.keelmq.proto.config.Settings;
import io.keelmq.store.log.DiskFaults;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BiConsumer;

/** A broker in this JVM whose disk stops for good at a chosen step, as it would at a kill or a power cut. */
final class MortalBroker implements DiskFaults, AutoCloseable {
    private static final Set<String> JOBS = Set.of("archiveLog", "merge", "compact", "copyPart");

    final String name;
    final Path directory;
    private final Settings settings;
    private final BiConsumer<MortalBroker, String> observer;
    private volatile boolean dead;
    private volatile Broker broker;

    /** Stands for the time that an fsync takes once it has begun, when {@link #die} can no longer refuse it. */
    volatile Runnable duringSync = () -> {};

    /** The observer is told of each step with the disk before it is taken. */
    MortalBroker(String name, Path directory, Map<String, String> shared, BiConsumer<MortalBroker, String> observer) {
        this.name = name;
        this.directory = directory;
        this.observer = observer;
        Map<String, String> all = new HashMap<>(shared);
        all.putAll(Map.of("name", name, "dir", directory.toString()));
        List.of("listen", "replication.listen", "http.listen")
                .forEach(key -> all.put(key, "127.0.0.1:" + Ports.free()));
        settings = Settings.of(all);
    }

    void start() throws IOException {
        dead = false;
        broker = Broker.start(settings, store -> store.log(log -> log.faults(this)));
    }

    void die() {
        dead = true;
    }

    boolean isDead() {
        return dead;
    }

    double metric(String meter) {
        return broker.metrics().get(meter).gauge().value();
    }

    /**
     * After {@link #die}. A power cut also spoils all that was not fsynced. That is known only once the broker has
     * stopped: an fsync that had begun still ends, and the broker then records and acknowledges those bytes as durable.
     */
    void bury(boolean powerCut, Random random) throws IOException {
        broker.close();
        long flushed = (long) metric("keelmq.log.flushed.bytes");
        Files.deleteIfExists(directory.resolve("clean-stop"));
        for (Path segment : powerCut ? Sabotage.segments(directory) : List.<Path>of()) {
            try (RandomAccessFile file = new RandomAccessFile(segment.toFile(), "rw")) {
                long from = Math.clamp(
                        flushed - Long.parseLong(segment.getFileName().toString()), 0, file.length());
                file.seek(from);
                file.write(new byte[(int) (file.length() - from)]);
            }
        }
        byte[] noise = new byte[random.nextInt(10_000)];
        random.nextBytes(noise);
        Files.write(
                Files.createDirectories(directory.resolve("archive/unfinished")).resolve("torn.batches"), noise);
    }

    @Override
    public void beforeSync(Path file) throws IOException {
        if (!dead) {
            observer.accept(this, stepOf(file));
        }
        if (dead) {
            throw new IOException("the machine has stopped");
        }
        duringSync.run();
    }

    @Override
    public void close() {
        if (broker != null) {
            broker.close();
        }
    }

    private String stepOf(Path file) {
        if (!file.startsWith(directory.resolve("archive"))) {
            return "log";
        }
        List<String> callers = StackWalker.getInstance()
                .walk(frames ->
                        frames.map(StackWalker.StackFrame::getMethodName).toList());
        String part = file.toString().endsWith(".index") ? "index" : "batches";
        return callers.contains("sweep")
                ? "remove " + part
                : callers.stream().filter(JOBS::contains).findFirst().orElseThrow()
                        + (callers.contains("publish") ? " publish " : " sync ")
                        + part;
    }

    boolean isReady() {
        return broker.ready().isDone();
    }
}

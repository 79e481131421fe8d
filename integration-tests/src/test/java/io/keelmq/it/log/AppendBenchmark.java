package io.keelmq.it.log;

import static org.awaitility.Awaitility.await;

import com.sun.management.OperatingSystemMXBean;
import io.keelmq.store.log.AppendMode;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.LogConfig;
import io.keelmq.store.log.LogListener;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * Sustained appends to a bare CommitLog: mapped against pwrite, warmed or not, forced or not. Rate, CPU and device
 * bytes cover the whole run, warming and the last flush included. The device's counter is shared, so run it alone.
 */
@Command(name = "AppendBenchmark", mixinStandardHelpOptions = true, showDefaultValues = true)
public final class AppendBenchmark implements Callable<Integer> {
    private static final double MIB = 1 << 20;
    private static final int SECTOR_BYTES = 512;

    @Option(names = "--dir", description = "A directory on the disk to measure.")
    Path dir = Path.of(System.getProperty("java.io.tmpdir"));

    @Option(names = "--seconds", description = "For each row.")
    double seconds = 8;

    @Option(
            names = "--pause-micros",
            description = "After each append. With a pause, the log first gets time to warm up.")
    long pauseMicros;

    @Option(names = "--segment-mib")
    long segmentMib = 1024;

    @Option(names = "--entry-bytes", split = ",")
    List<Integer> entryBytes = List.of(1024, 65536);

    @Option(names = "--warm", split = ",", arity = "1")
    List<Boolean> warm = List.of(true, false);

    @Option(names = "--forced", split = ",", arity = "1")
    List<Boolean> force = List.of(false, true);

    @Option(names = "--mode", split = ",")
    List<AppendMode> modes = List.of(AppendMode.values());

    public static void main(String[] args) {
        System.exit(new CommandLine(new AppendBenchmark()).execute(args));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        for (AppendMode mode : modes) {
            run(mode, true, false, entryBytes.getFirst(), Math.min(1, seconds));
        }
        System.out.println(
                "| entry | forced | mode | warmed | MiB/s | CPU s/GiB | p50 µs | p99.9 µs | device bytes per byte |");
        System.out.println("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
        for (int bytes : entryBytes) {
            for (boolean forced : force) {
                for (AppendMode mode : modes) {
                    for (boolean warmed : warm) {
                        System.out.println(run(mode, warmed, forced, bytes, seconds));
                    }
                }
            }
        }
        return 0;
    }

    private String run(AppendMode mode, boolean warmed, boolean forced, int bytes, double runSeconds)
            throws IOException, InterruptedException {
        Path home = Files.createTempDirectory(dir, "keelmq-append");
        LogConfig config = LogConfig.builder(home)
                .segmentBytes(segmentMib << 20)
                .appendMode(mode)
                .warm(warmed)
                .build();
        Flushes flushes = new Flushes();
        Histogram nanos = new Histogram(3);
        long deviceBefore = deviceBytesWritten(home);
        try (CommitLog log = CommitLog.open(config, flushes)) {
            if (pauseMicros > 0 && warmed) {
                long window = Math.min(config.segmentBytes(), config.hotWindowBytes() / 8);
                await().atMost(Duration.ofMinutes(1)).until(() -> log.lockedBytes() >= window);
            }
            long cpuBefore = cpuNanos();
            long began = System.nanoTime();
            append(log, payload(bytes), forced, flushes, nanos, began + (long) (runSeconds * 1e9));
            log.flush();
            double payloadBytes = (double) nanos.getTotalCount() * bytes;
            return String.format(
                    Locale.ROOT,
                    "| %d B | %s | %s | %s | %.0f | %.2f | %.1f | %.0f | %.2f |",
                    bytes,
                    forced ? "yes" : "no",
                    mode.name().toLowerCase(Locale.ROOT),
                    warmed ? "yes" : "no",
                    payloadBytes / MIB / ((System.nanoTime() - began) / 1e9),
                    (cpuNanos() - cpuBefore) / 1e9 / (payloadBytes / MIB / 1024),
                    nanos.getValueAtPercentile(50) / 1e3,
                    nanos.getValueAtPercentile(99.9) / 1e3,
                    deviceBefore < 0 ? Double.NaN : (deviceBytesWritten(home) - deviceBefore) / payloadBytes);
        } finally {
            delete(home);
        }
    }

    private void append(
            CommitLog log, ByteBuffer payload, boolean forced, Flushes flushes, Histogram nanos, long deadline)
            throws InterruptedException {
        for (long now = System.nanoTime(); now < deadline; ) {
            log.append(1, payload);
            if (forced) {
                log.requestFlush();
                while (log.flushedPosition() < log.endPosition()) {
                    flushes.await();
                }
            }
            long done = System.nanoTime();
            nanos.recordValue(done - now);
            LockSupport.parkNanos(pauseMicros * 1_000);
            now = pauseMicros > 0 ? System.nanoTime() : done;
        }
    }

    private static ByteBuffer payload(int bytes) {
        byte[] noise = new byte[bytes];
        new Random(1).nextBytes(noise);
        return ByteBuffer.allocateDirect(bytes).put(noise).flip();
    }

    private static long cpuNanos() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getProcessCpuTime();
    }

    /** All that the block device under a path has been sent, or -1 if the kernel does not say. */
    public static long deviceBytesWritten(Path path) throws IOException {
        long device = (Long) Files.getAttribute(path, "unix:dev");
        long major = (device >> 8) & 0xFFF;
        long minor = (device & 0xFF) | ((device >> 12) & 0xFFF00);
        Path stat = Path.of("/sys/dev/block", major + ":" + minor, "stat");
        if (!Files.exists(stat)) {
            return -1;
        }
        return SECTOR_BYTES * Long.parseLong(Files.readString(stat).strip().split("\\s+", -1)[6]);
    }

    private static void delete(Path home) throws IOException {
        try (Stream<Path> tree = Files.walk(home)) {
            for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }

    private static final class Flushes implements LogListener {
        private final Semaphore events = new Semaphore(0);
        private volatile Throwable failure;

        @Override
        public void onFlushed() {
            events.release();
        }

        @Override
        public void onFatal(Throwable cause) {
            failure = cause;
            events.release();
        }

        void await() throws InterruptedException {
            events.acquire();
            if (failure != null) {
                throw new IllegalStateException("the log failed", failure);
            }
        }
    }
}

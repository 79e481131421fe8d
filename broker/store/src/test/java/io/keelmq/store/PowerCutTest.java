package io.keelmq.store;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.store.log.AppendMode;
import io.keelmq.store.log.DiskFaults;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Cuts the power at a random point, reopens, appends again and compares with the model. For a last few steps no fsync of
 * the log returns, so the cut can fall inside a roll, a checkpoint or a seal. Then all that was not synced is spoiled:
 * the log's tail, and the creation and deletion of derived files. {@code -Dkeelmq.seeds=10000} runs more.
 */
class PowerCutTest {
    private static final int PAGE_BYTES = 4096;
    private static final int CUTS_PER_SEED = 2;

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    @Tag("slow")
    void whatWasFlushedSurvives(@TempDir Path root) throws InterruptedException, ExecutionException {
        // Most of a run is spent waiting for fsync, so several share the wait.
        ExecutorService runners = Executors.newFixedThreadPool(4);
        try {
            List<Future<?>> runs = new ArrayList<>();
            for (long seed : Workload.seeds(200)) {
                runs.add(runners.submit(() -> run(root.resolve(Long.toString(seed)), seed)));
            }
            for (Future<?> run : runs) {
                run.get();
            }
        } finally {
            runners.shutdownNow();
            runners.close();
        }
    }

    private static void run(Path dir, long seed) {
        try {
            new Machine(dir, seed).run();
            Rig.deleteTree(dir);
        } catch (AssertionError | RuntimeException | IOException e) {
            throw new AssertionError("failed; repeat with -Dkeelmq.seed=" + seed, e);
        }
    }

    private static final class FailingPower implements DiskFaults {
        private volatile boolean failing;
        private volatile CompletableFuture<Boolean> cut = new CompletableFuture<>();

        @Override
        public void beforeSync(Path file) throws IOException {
            if (failing && cut.join()) {
                throw new IOException("the power is cut");
            }
        }
    }

    private static final class Machine {
        private final FailingPower power = new FailingPower();
        private final Workload load;
        private final Random random;
        private final Rig rig;

        Machine(Path dir, long seed) throws IOException {
            load = new Workload(seed);
            random = load.random;
            rig = new Rig(
                            dir,
                            config -> config.log(log -> log.faults(power))
                                    .appendMode(random.nextBoolean() ? AppendMode.MAPPED : AppendMode.PWRITE)
                                    .sealBatches(10 + random.nextInt(60)))
                    .keeping(Rig.SEGMENT_BYTES * (1L + random.nextInt(3)))
                    .keeping(Duration.ofSeconds(30));
        }

        void run() throws IOException {
            try {
                for (int cut = 0; cut < CUTS_PER_SEED; cut++) {
                    load.beginEpoch(rig);
                    steps(random.nextInt(90));
                    cutPower();
                }
                load.beginEpoch(rig);
                steps(10);
                rig.commitAll();
                load.check(rig);
                assertThat(rig.fatal).isEmpty();
            } finally {
                power.cut.complete(true);
                rig.store.abandon();
            }
        }

        private void steps(int count) {
            for (int step = 0; step < count; step++) {
                int dice = random.nextInt(100);
                if (dice < 60) {
                    load.send(rig);
                } else if (dice < 72) {
                    load.commitSome(rig, rig.store.endPosition());
                } else if (dice < 78 && !power.failing) {
                    rig.flush();
                    rig.commitAll();
                } else if (dice < 97) {
                    rig.maintain(true);
                } else if (dice < 98) {
                    load.deleteTopic(rig);
                } else {
                    rig.clock.addAndGet(random.nextInt(40_000));
                }
            }
        }

        private void cutPower() throws IOException {
            rig.store.awaitIndexThread();
            assertThat(rig.fatal).isEmpty();
            Map<Path, byte[]> derivedBefore = derivedFiles();
            steps(random.nextInt(8));
            power.failing = true;
            steps(random.nextInt(16));
            power.cut.complete(true);
            rig.store.abandon();

            long flushed = rig.store.flushedPosition();
            long end = rig.store.endPosition();
            long committed = rig.store.commitPosition();
            long start = rig.store.startPosition();
            spoilLog(flushed, end);
            spoilDerivedFiles(derivedBefore);
            power.failing = false;
            power.cut = new CompletableFuture<>();
            rig.fatal.clear();

            rig.open();
            assertThat(rig.store.stoppedCleanly()).isFalse();
            assertThat(rig.store.startPosition()).isLessThanOrEqualTo(start);
            assertThat(rig.store.endPosition()).isBetween(flushed, end);
            assertThat(rig.store.commitPosition()).isLessThanOrEqualTo(committed);
            load.model.truncate(rig.store.endPosition());
            if (random.nextBoolean()) {
                rig.commitAll();
            }
            load.check(rig);
        }

        private void spoilLog(long flushed, long end) throws IOException {
            for (Path segment : rig.files("commitlog", "")) {
                long start = Long.parseLong(segment.getFileName().toString().replaceAll("\\D", ""));
                if (start >= flushed && random.nextInt(4) == 0) {
                    Files.delete(segment);
                    continue;
                }
                try (RandomAccessFile file = new RandomAccessFile(segment.toFile(), "rw")) {
                    spoil(file, Math.max(0, flushed - start), Math.min(file.length(), end - start));
                }
            }
        }

        /** The tail is dropped from some byte on, or only some pages arrive, or some arrive as noise. */
        private void spoil(RandomAccessFile file, long from, long to) throws IOException {
            int way = random.nextInt(3);
            long at = way == 0 && from < to ? random.nextLong(from, to) : from;
            while (at < to) {
                byte[] page = new byte[(int) (PAGE_BYTES - at % PAGE_BYTES)];
                if (way == 2) {
                    random.nextBytes(page);
                }
                if (way == 0 || random.nextInt(3) == 0) {
                    file.seek(at);
                    file.write(page);
                }
                at += page.length;
            }
        }

        /** Each recent deletion may not have happened, and each recent file may be absent or still half written. */
        private void spoilDerivedFiles(Map<Path, byte[]> before) throws IOException {
            Map<Path, byte[]> after = derivedFiles();
            for (Map.Entry<Path, byte[]> file : before.entrySet()) {
                if (!after.containsKey(file.getKey()) && random.nextBoolean()) {
                    Files.write(file.getKey(), file.getValue());
                }
            }
            for (Path file : after.keySet().stream().sorted().toList()) {
                if (!before.containsKey(file) && random.nextBoolean()) {
                    Files.delete(file);
                    String unfinished =
                            file.toString().endsWith(".index") ? file.getFileName() + ".new" : "snapshot.new";
                    Files.write(file.resolveSibling(unfinished), new byte[random.nextInt(2 * PAGE_BYTES)]);
                }
            }
        }

        private Map<Path, byte[]> derivedFiles() throws IOException {
            Map<Path, byte[]> contents = new HashMap<>();
            for (Path file : rig.files("consumequeue", "")) {
                contents.put(file, Files.readAllBytes(file));
            }
            return contents;
        }
    }
}

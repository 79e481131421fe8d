package io.keelmq.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A master and a slave go through sends, deletions, expiry, restarts and failovers, and both agree with the model. */
class StoreModelTest {
    private static final int STEPS = 900;

    @Test
    @Tag("slow")
    void masterAndSlaveAgreeWithTheModel(@TempDir Path root) throws IOException {
        for (long seed : Workload.seeds(5)) {
            Path dir = root.resolve(Long.toString(seed));
            try (Pair pair = new Pair(dir, seed)) {
                pair.run();
            } catch (AssertionError | RuntimeException | IOException e) {
                throw new AssertionError("failed; repeat with -Dkeelmq.seed=" + seed, e);
            }
            Rig.deleteTree(dir);
        }
    }

    private static final class Pair implements AutoCloseable {
        private final Workload load;
        private final Random random;
        private Rig master;
        private Rig slave;

        Pair(Path dir, long seed) throws IOException {
            load = new Workload(seed);
            random = load.random;
            long retained = Rig.SEGMENT_BYTES * (2L + random.nextInt(20));
            Consumer<StoreConfig.Builder> choices = config -> config.sealBatches(10 + random.nextInt(200));
            AtomicLong clock = new AtomicLong(1_000_000_000L);
            master = new Rig(dir.resolve("a"), clock, choices).keeping(retained).keeping(Duration.ofSeconds(60));
            slave = new Rig(dir.resolve("b"), clock, choices).keeping(retained).keeping(Duration.ofSeconds(60));
            load.beginEpoch(master);
        }

        void run() throws IOException {
            for (int step = 0; step < STEPS; step++) {
                step(random.nextInt(1000));
            }
            master.settle(true);
            follow(Integer.MAX_VALUE);
            slave.settle(false);
            master.commitAll();
            load.check(master);
            load.check(slave);
            assertThat(slave.store.startPosition()).isEqualTo(master.store.startPosition());
        }

        private void step(int dice) throws IOException {
            if (dice < 600) {
                load.send(master);
            } else if (dice < 700) {
                load.commitSome(master, master.store.endPosition());
            } else if (dice < 800) {
                follow(random.nextInt(20));
            } else if (dice < 960) {
                master.maintain(true);
                slave.maintain(false);
            } else if (dice < 975) {
                master.settle(true);
            } else if (dice < 980) {
                load.deleteTopic(master);
            } else if (dice < 982) {
                master.clock.addAndGet(random.nextInt(90_000));
            } else if (dice < 986) {
                slave.restart();
            } else if (dice < 989) {
                master.restart();
                load.check(master);
                load.beginEpoch(master);
            } else if (dice < 994) {
                failOver();
            } else {
                load.check(slave.store.hasCompleteState() && random.nextBoolean() ? slave : master);
            }
        }

        private void follow(int pieces) throws IOException {
            long start = master.store.startPosition();
            if (slave.store.endPosition() < start || slave.store.startPosition() > start) {
                slave.store.reset(start);
            }
            int left = pieces;
            while (left > 0 && slave.copyFrom(master, random.nextInt(30_000))) {
                left--;
            }
            slave.store.commit(master.store.commitPosition(), _ -> {});
            slave.store.followStart(start);
        }

        /** The slave may lack what was committed, so this is as harsh as a forced election. */
        private void failOver() throws IOException {
            long end = slave.store.endPosition();
            if (!slave.store.hasCompleteState() || slave.store.epochs().isEmpty()) {
                return;
            }
            if (end < master.store.startPosition()) {
                master.store.reset(slave.store.startPosition());
            } else {
                master.store.truncate(end);
                assertThat(master.store.commitPosition()).isLessThanOrEqualTo(end);
            }
            load.model.truncate(end);
            if (master.store.hasCompleteState()) {
                load.check(master);
            }
            Rig old = master;
            master = slave;
            slave = old;
            load.beginEpoch(master);
        }

        @Override
        public void close() throws IOException {
            try (Rig _ = slave) {
                master.close();
            }
        }
    }
}

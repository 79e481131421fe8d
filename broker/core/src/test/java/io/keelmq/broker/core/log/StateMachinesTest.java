package io.keelmq.broker.core.log;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.broker.core.TestCore;
import io.keelmq.broker.core.log.StateMachine.RecordType;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.store.StoreConfig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a new machine gets by being listed. */
class StateMachinesTest {
    /** Logs one record of level 2 in each epoch that it leads. */
    private static final class Greeter implements StateMachine {
        final List<Long> positions = new CopyOnWriteArrayList<>();
        final AtomicInteger refusals = new AtomicInteger();
        volatile long needed = Long.MAX_VALUE;
        private boolean due;

        @Override
        public List<RecordType> recordTypes() {
            return List.of(new RecordType(1000, 2));
        }

        @Override
        public void apply(int type, ByteBuffer payload, long entryPosition, long appendTime) {
            positions.add(entryPosition);
        }

        @Override
        public void snapshot(Consumer<ByteBuffer> records) {}

        @Override
        public void clear() {}

        @Override
        public void onBecomeMaster(long nowMillis) {
            due = true;
        }

        @Override
        public void tick(long nowMillis, Predicate<ByteBuffer> log) {
            if (due && !log.test(LogRecord.allocate(1000, true, 0).flip())) {
                refusals.incrementAndGet();
            } else {
                due = false;
            }
        }

        @Override
        public long oldestNeededPosition() {
            return needed;
        }
    }

    private final Greeter greeter = new Greeter();
    private final StateMachines machines = new StateMachines(greeter);

    @TempDir
    Path dir;

    @Test
    void aRecordTypeHasOneOwner() {
        assertThatThrownBy(() -> new StateMachines(greeter, new Greeter())).hasMessageContaining("record type 1000");
    }

    @Test
    void aMasterTicksItAndTakesItsRecordsOnlyAtTheirFormatLevel() throws IOException {
        try (TestCore master = new TestCore(StoreConfig.builder(dir), _ -> machines)) {
            new Maintenance(master.core.logThread, master.store, machines, master.core.catalog, master.core.replica)
                    .start();
            master.beginEpoch();
            await().atMost(TestCore.PATIENCE).until(() -> greeter.refusals.get() > 0);
            assertThat(greeter.positions).isEmpty();

            master.run(() -> master.store.raiseFormatLevel(2));
            await().atMost(TestCore.PATIENCE).until(() -> greeter.positions.size() == 1);
        }
    }

    @Test
    void retentionKeepsWhatItNeeds() throws IOException {
        try (TestCore master = new TestCore(StoreConfig.builder(dir), _ -> machines)) {
            List<Long> entries = fillSegments(master);

            greeter.needed = entries.get(1) + 1;
            assertThat(maintainUntilPast(master, 0)).isEqualTo(entries.get(1));

            greeter.needed = Long.MAX_VALUE;
            assertThat(maintainUntilPast(master, entries.get(1))).isGreaterThan(entries.get(1));
        }
    }

    @Test
    void aMasterThatMayNotAppendStillKeepsWhatItNeeds() throws IOException {
        try (TestCore master = new TestCore(StoreConfig.builder(dir), _ -> machines)) {
            List<Long> entries = fillSegments(master);
            greeter.needed = entries.get(1) + 1;
            maintainUntilPast(master, 0);

            master.run(() -> master.store.maintain(false));
            assertThat(master.store.startPosition()).isEqualTo(entries.get(1));

            master.run(() -> {
                master.store.followStart(entries.get(2));
                master.store.maintain(false);
            });
            assertThat(master.store.startPosition()).as("as a slave").isEqualTo(entries.get(2));
        }
    }

    /** Returns the positions of four entries, no two of which fit one segment. */
    private static List<Long> fillSegments(TestCore master) {
        List<Long> entries = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            master.run(() -> entries.add(master.store.append(
                    LogRecord.allocate(2000, false, 1_200_000).clear())));
        }
        return entries;
    }

    private static long maintainUntilPast(TestCore master, long position) {
        await().atMost(TestCore.PATIENCE).until(() -> {
            master.run(() -> {
                master.store.retainFrom(master.store.endPosition());
                master.store.maintain(true);
                master.core.writer.commit(master.store.endPosition());
            });
            return master.store.startPosition() > position;
        });
        return master.store.startPosition();
    }
}

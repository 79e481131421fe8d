package io.keelmq.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.index.MissingOffsets;
import io.keelmq.store.log.LogDamagedException;
import io.keelmq.store.offline.OfflineStore;
import io.keelmq.store.offline.Progress;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Two replicas with the same log of several segments and epochs, which the tests damage. */
class LogRepairTest {
    private static final long BUSY = QueueId.of(9, 0);
    private static final long QUIET = QueueId.of(9, 1);
    private static final long UNUSED = QueueId.of(9, 2);

    @TempDir
    Path dir;

    private Rig one;
    private Rig other;
    private Workload load;

    @AfterEach
    void close() throws IOException {
        one.close();
        other.close();
    }

    @Test
    @Tag("slow")
    void replicasThatAreHarmedInDifferentPlacesMendEachOther() throws IOException {
        for (long seed : Workload.seeds(30)) {
            if (one != null) {
                close();
            }
            fill(seed);
            Random random = load.random;
            List<ByteBuffer> whole = segments(one);
            close();
            // Each file is harmed on one replica only, so the other has all of it.
            int files = whole.size();
            for (int i = files - 1; i >= 0; i--) {
                harm(
                        (random.nextBoolean() ? one : other)
                                .files("commitlog", "")
                                .get(i),
                        whole.get(i).limit(),
                        random);
            }
            for (Rig rig : List.of(one, other)) {
                if (random.nextBoolean()) {
                    Rig.deleteTree(rig.dir.resolve("consumequeue"));
                }
                rig.open();
            }

            heal();

            for (Rig rig : List.of(one, other)) {
                assertThat(segments(rig)).as("seed %d", seed).isEqualTo(whole);
                assertThat(rig.store.repair().lostBytes()).isZero();
                rig.commitAll();
                load.check(rig);
            }
            load.fill(one, 1);
            other.catchUpWith(one);
            other.restart();
        }
    }

    @Test
    void aCopyFromAHistoryThatPartedIsRefused() throws IOException {
        fill(1);
        long position = one.store.endPosition();
        load.sendTo(one, BUSY, 100);
        one.flush();
        other.store.beginEpoch(99);
        flip(one, position + 50);

        assertThatThrownBy(() ->
                        one.store.repair().mend(position, other.store.repair().copyFrom(position)))
                .hasMessageContaining("does not fit");
    }

    @ParameterizedTest
    @CsvSource({"false,150", "true,150", "true,4", "true,60"})
    void anEntryThatIsDamagedEverywhereIsAGapAndItsOffsetsStayUsed(boolean restart, int damagedByte)
            throws IOException {
        fill(2);
        load.sendTo(one, BUSY, 100);
        load.sendTo(one, QUIET, 100);
        long position = one.store.endPosition();
        Random random = load.random;
        one.store.append(counted(Rig.batch(QUIET, 2, 100, random)), counted(Rig.batch(BUSY, 3, 100, random)));
        load.sendTo(one, BUSY, 100);
        other.catchUpWith(one);
        for (Rig rig : List.of(one, other)) {
            rig.flush();
            flip(rig, position + damagedByte);
            if (restart) {
                rig.restart();
                assertThat(rig.store.isBlocked()).isTrue();
            }
        }

        heal();
        Rig.waitFor(() -> one.store.controlRefusal(1) == null);
        assertThat(one.store.refusal(1) != null).isEqualTo(restart);
        one.store.settleHoles(() -> LongStream.of(BUSY, QUIET, UNUSED));
        other.catchUpWith(one);

        assertThat(segments(other)).isEqualTo(segments(one));
        boolean queueIsKnown = damagedByte != 60;
        for (int round = 0; round < 3; round++) {
            for (Rig rig : List.of(one, other)) {
                rig.commitAll();
                StoreReader reader = rig.store.reader();
                BatchList list = new BatchList(8);
                assertThat(reader.lookupCold(BUSY, 0, 0, list)).isEqualTo(Lookup.FOUND);
                assertThat(list.nextOffset()).isOne();
                assertThat(reader.lookupCold(BUSY, 1, 0, list)).isEqualTo(Lookup.EXPIRED);
                assertThat(reader.missingCold(BUSY, 1)).isEqualTo(new MissingOffsets(4, true));
                assertThat(reader.lookupCold(BUSY, 4, 0, list)).isEqualTo(Lookup.FOUND);
                assertThat(reader.missingCold(QUIET, 1)).isEqualTo(new MissingOffsets(reader.endOffset(QUIET), true));
                assertThat(reader.endOffset(QUIET)).matches(end -> queueIsKnown ? end == 3 : end > 3);
                assertThat(reader.endOffset(UNUSED) == 0).isEqualTo(queueIsKnown);
                assertThat(rig.store.refusal(1))
                        .matches(
                                refusal -> refusal == null || !refusal.message().contains("hole"));
            }
            // The same must hold from index files, and after the index is rebuilt.
            load.fill(one, 2);
            other.catchUpWith(one);
            other.settle(false);
            other.store.close();
            if (round == 1) {
                Rig.deleteTree(other.dir.resolve("consumequeue"));
            }
            other.open();
        }
    }

    @Test
    void aHoleThatAnOperatorMadeElsewhereReplacesNoSoundEntry() throws IOException {
        fill(5);
        long position = one.store.reader().segmentEnd(0);
        long damagedBytes = one.store.reader().entryBytesCold(position);
        other.store.close();
        Files.delete(other.files("commitlog", "").get(1));
        try (OfflineStore stopped = OfflineStore.open(other.dir)) {
            stopped.repair(stopped.planRepair(Progress.NONE));
        }
        other.open();
        flip(one, position + 60);

        one.store.repair().mend(position, other.store.repair().copyFrom(position));

        assertThat(one.store.repair().lostBytes()).isEqualTo(damagedBytes);
        one.store.reader().verifyCold(one.store.reader().segmentEnd(position) - 1);
    }

    @Test
    void aFileThatIsMissingEverywhereIsNotGivenUp() throws IOException {
        fill(3);
        one.store.close();
        Files.delete(one.files("commitlog", "").get(1));
        one.open();

        assertThatThrownBy(() -> one.store.repair().giveUp(one.store.blockedAt(), List.of()))
                .isInstanceOf(LogDamagedException.class);
    }

    @Test
    void theScrubGoesOnWhereItWasAfterARestart() throws IOException {
        fill(4);
        one.store.scrubber().step();
        long scrubbed = one.store.scrubber().scrubbedBytes();
        one.restart();
        one.store.scrubber().step();

        assertThat(scrubbed).isGreaterThan(Rig.SEGMENT_BYTES);
        assertThat(scrubbed + one.store.scrubber().scrubbedBytes()).isEqualTo(one.store.endPosition());
    }

    private void fill(long seed) throws IOException {
        Path home = Files.createTempDirectory(dir, "seed");
        one = new Rig(home.resolve("one"), _ -> {});
        other = new Rig(home.resolve("other"), one.clock, _ -> {});
        load = new Workload(seed);
        for (int epoch = 0; epoch < 3; epoch++) {
            load.beginEpoch(one);
            load.fill(one, 2);
            other.catchUpWith(one);
            other.settle(false);
        }
    }

    /** Does what replication would, with {@code one} as the master. */
    private void heal() throws IOException {
        for (int round = 0; round < 1_000; round++) {
            boolean damaged = false;
            for (Rig rig : List.of(one, other)) {
                long scrubbed;
                do {
                    scrubbed = rig.store.scrubber().step();
                } while (scrubbed > 0);
                long position = rig.store.repair().nextDamage(-1);
                LogRepair peer = (rig.equals(one) ? other : one).store.repair();
                if (position >= 0 && peer.copyFrom(position) instanceof ByteBuffer copy) {
                    rig.store.repair().mend(position, copy);
                } else if (position >= 0 && rig.equals(one)) {
                    rig.store.repair().giveUp(position, List.of(peer.nextAfterDamage(position)));
                }
                damaged |= position >= 0;
            }
            if (!damaged) {
                assertThat(one.store.isBlocked() || other.store.isBlocked()).isFalse();
                return;
            }
        }
        throw new AssertionError("the logs are still damaged");
    }

    private static void harm(Path segment, int usedBytes, Random random) throws IOException {
        byte[] bytes = Files.readAllBytes(segment);
        int at = random.nextBoolean() ? random.nextInt(usedBytes) : usedBytes - 1;
        switch (random.nextInt(5)) {
            case 0 -> Files.delete(segment);
            case 1 -> Files.write(segment, Arrays.copyOf(bytes, at));
            case 2 -> {
                Arrays.fill(bytes, at, Math.min(bytes.length, at + 9_000), (byte) 0);
                Files.write(segment, bytes);
            }
            default -> {
                bytes[at] ^= (byte) (1 << random.nextInt(8));
                Files.write(segment, bytes);
            }
        }
    }

    private static void flip(Rig rig, long position) throws IOException {
        long start = rig.store.reader().segmentStart(position);
        try (RandomAccessFile file = new RandomAccessFile(
                rig.dir.resolve("commitlog/%020d".formatted(start)).toFile(), "rw")) {
            file.seek(position - start);
            int old = file.read();
            file.seek(position - start);
            file.write(old ^ 1);
        }
    }

    /** A real batch tells its count twice. */
    private static ByteBuffer counted(ByteBuffer batch) {
        return batch.putInt(BatchRecord.HEADER_BYTES - Integer.BYTES, BatchRecord.messageCount(batch, 0));
    }

    private static List<ByteBuffer> segments(Rig rig) throws IOException {
        List<ByteBuffer> all = new ArrayList<>();
        StoreReader reader = rig.store.reader();
        for (long start = reader.startPosition(); start < reader.endPosition(); start = reader.segmentEnd(start)) {
            ByteBuffer bytes = ByteBuffer.allocate((int) (reader.segmentEnd(start) - start));
            reader.readCold(start, bytes);
            all.add(bytes.flip());
        }
        return all;
    }
}

package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.MIB;
import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.store.log.LogRig.Written;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecoveryTest {
    @TempDir
    Path dir;

    private LogRig rig;

    @BeforeEach
    void writeFourSegments() throws IOException {
        rig = new LogRig(dir, SMALL_SEGMENT);
        rig.open().directory().joinCluster("first", "a");
        rig.append(40, 1, 6_000);
        rig.log.flush();
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void aBadEntryAboveTheFlushedPositionIsCutWithAllThatFollows() throws IOException {
        Written kept = rig.append(100);
        Written torn = rig.append(100);
        rig.append(100);
        rig.log.abandon();
        rig.flipBit(torn.position() + 50);

        assertThat(rig.open().endPosition()).isEqualTo(kept.end());
        assertThat(rig.log.flushedPosition()).isEqualTo(kept.end());
        assertThat(rig.log.stoppedCleanly()).isFalse();
        assertOnlyZerosFollowTheEnd();
    }

    @Test
    void truncationClearsAllThatFollows() throws IOException {
        long cut = rig.written.get(13).position();
        assertThatThrownBy(() -> rig.log.truncate(cut + 1)).isInstanceOf(IllegalArgumentException.class);

        rig.truncate(cut);
        assertThat(rig.segmentFiles()).hasSize(2);
        assertOnlyZerosFollowTheEnd();
        rig.log.abandon();
        assertThat(rig.open().endPosition()).isEqualTo(cut);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2, 3, 6, 15, 20, 27, 30, 3_000, 6_034, 6_039})
    void aFlippedBitInTheLastFlushedEntryIsNamedAndNothingIsCut(int offset) throws IOException {
        Written hit = rig.written.getLast();
        rig.log.close();
        rig.flipBit(hit.position() + offset);

        assertRefusedUntouched(rig.fileOf(hit.position()) + " at position " + hit.position());
    }

    @Test
    void olderDamageIsNamedByWhoeverReadsItAndLaterEntriesStay() throws IOException {
        Written hit = rig.written.get(15);
        long end = rig.log.endPosition();
        rig.log.abandon();
        rig.flipBit(hit.position() + 500);

        assertThat(rig.open().endPosition()).isEqualTo(end);
        String place = rig.fileOf(hit.position()) + " at position " + hit.position();
        assertThatThrownBy(() -> rig.log.verifyCold(hit.position() + 40)).hasMessageContaining(place);
        assertThatThrownBy(() -> rig.log.readEntriesCold(hit.position(), ByteBuffer.allocate(MIB)))
                .hasMessageContaining(place);
        rig.log.verifyCold(hit.position() - 1);
        rig.log.verifyCold(end - 1);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 3})
    void aMissingSegmentIsDamage(int index) throws IOException {
        rig.log.close();
        Files.delete(rig.segmentFiles().get(index));

        assertRefusedUntouched("at position " + rig.written.get(index * 10).position());
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3})
    void aShortenedSegmentIsDamage(int index) throws IOException {
        rig.log.close();
        Path file = rig.segmentFiles().get(index);
        Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 15_000));

        assertRefusedUntouched(
                file + " at position " + rig.written.get(index * 10 + 2).position());
    }

    @ParameterizedTest
    @CsvSource({"flushed,-1", "flushed,0", "flushed,9", "flushed,28", "clean-stop,-1", "clean-stop,0", "clean-stop,20"})
    void aLostMarkerCostsOnlyTheCleanStop(String name, int zeros) throws IOException {
        long end = rig.log.endPosition();
        rig.log.close();
        spoil(name, zeros);

        assertThat(rig.open().endPosition()).isEqualTo(end);
        assertThat(rig.log.stoppedCleanly()).isFalse();
        rig.assertHoldsWhatWasWritten();
    }

    @Test
    void withoutTheFlushedPositionNothingPassesAsATornTail() throws IOException {
        Written hit = rig.written.getLast();
        rig.log.close();
        spoil("flushed", 28);
        rig.flipBit(hit.position() + 100);

        assertRefusedUntouched("at position " + hit.position());
    }

    @ParameterizedTest
    @ValueSource(ints = {-1, 0, 50})
    void aLostIdentityIsRefused(int zeros) throws IOException {
        rig.log.close();
        spoil("identity", zeros);

        assertRefusedUntouched("identity is missing or damaged");
    }

    @Test
    void aLogThatLostEverySegmentDoesNotStartAtZero() throws IOException {
        rig.log.close();
        for (Path file : rig.segmentFiles()) {
            Files.delete(file);
        }
        assertRefusedUntouched("the file is missing");
        spoil("flushed", -1);
        assertRefusedUntouched("neither segments nor a flushed position");
    }

    @Test
    void anUncleanStopStaysUncleanUntilTheLogIsUsedAgain() throws IOException {
        rig.log.abandon();
        rig.open().close();
        assertThat(rig.open().stoppedCleanly()).isFalse();

        rig.append(10);
        rig.log.close();
        assertThat(rig.open().stoppedCleanly()).isTrue();

        rig.append(10);
        assertThat(dir.resolve("clean-stop")).doesNotExist();
    }

    @Test
    void aSecondUserAnotherClusterAndAnotherShardAreRefused() throws IOException {
        String diskId = rig.log.directory().diskId();
        assertThatThrownBy(() -> CommitLog.open(rig.config.build(), rig)).hasMessageContaining("in use");
        rig.log.close();
        Map<String, String> before = LogRig.fingerprint(dir);

        LogDirectory directory = rig.open().directory();
        assertThatThrownBy(() -> directory.joinCluster("second", "a")).hasMessageContaining("belongs to cluster first");
        assertThatThrownBy(() -> directory.joinCluster("first", "b")).hasMessageContaining("belongs to shard a");
        directory.joinCluster("first", "a");
        rig.log.abandon();

        assertThat(directory.diskId()).isEqualTo(diskId);
        assertThat(LogRig.fingerprint(dir)).isEqualTo(before);
    }

    /** Replaces a file with so many zeros, or deletes it. */
    private void spoil(String name, int zeros) throws IOException {
        Files.delete(dir.resolve(name));
        if (zeros >= 0) {
            Files.write(dir.resolve(name), new byte[zeros]);
        }
    }

    private void assertRefusedUntouched(String reason) throws IOException {
        Map<String, String> before = LogRig.fingerprint(dir);
        assertThatThrownBy(rig::open).isInstanceOf(IOException.class).hasMessageContaining(reason);
        assertThat(LogRig.fingerprint(dir)).isEqualTo(before);
    }

    private void assertOnlyZerosFollowTheEnd() throws IOException {
        SegmentInfo last = rig.log.segments().getLast();
        byte[] file = Files.readAllBytes(last.file());
        assertThat(file).hasSize(SMALL_SEGMENT);
        assertThat(Arrays.copyOfRange(file, (int) (last.end() - last.start()), file.length))
                .containsOnly(0);
    }
}

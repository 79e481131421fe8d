package io.keelmq.store.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class RetentionTest {
    private static final long UNLIMITED = Long.MAX_VALUE;
    private static final List<SegmentAge> SEGMENTS = List.of(
            new SegmentAge(0, true, 10, 20), new SegmentAge(100, true, 20, 30), new SegmentAge(200, true, 30, 40));

    @Test
    void aSegmentExpiresWithItsNewestBatchAndTheOpenOneNever() {
        Retention retention = new Retention(100, UNLIMITED);
        assertThat(retention.wantedStart(SEGMENTS, 250, 120, false)).isZero();
        assertThat(retention.wantedStart(SEGMENTS, 250, 121, false)).isEqualTo(100);
        assertThat(retention.wantedStart(SEGMENTS, 250, 9999, false)).isEqualTo(200);
    }

    @Test
    void sizeRetentionKeepsAtLeastTheSize() {
        assertThat(new Retention(UNLIMITED, 151).wantedStart(SEGMENTS, 250, 50, false))
                .isZero();
        assertThat(new Retention(UNLIMITED, 150).wantedStart(SEGMENTS, 250, 50, false))
                .isEqualTo(100);
    }

    @Test
    void aLargeCheckpointWaitsForMoreLogOrMoreTimeOrAFullDisk() {
        Retention retention = new Retention(UNLIMITED, 1);
        Checkpoint latest = new Checkpoint(0, 100);
        assertThat(retention.shouldCheckpoint(200, latest, 1699, 0, false)).isFalse();
        assertThat(retention.shouldCheckpoint(200, latest, 1700, 0, false)).isTrue();
        assertThat(retention.shouldCheckpoint(200, latest, 300, 60_000, false)).isTrue();
        assertThat(retention.shouldCheckpoint(200, latest, 300, 0, true)).isTrue();
        assertThat(retention.shouldCheckpoint(0, latest, 9999, 60_000, true)).isFalse();
    }

    @Test
    void aFullDiskStaysFullUntilThereIsAMargin() {
        DiskWatermark watermark = new DiskWatermark(100, 80);
        assertThat(watermark.update(200, 20)).isFalse();
        assertThat(watermark.update(199, 20)).isTrue();
        assertThat(watermark.update(209, 20)).isFalse();
        assertThat(watermark.isFull()).isTrue();
        assertThat(watermark.update(210, 20)).isTrue();
    }
}

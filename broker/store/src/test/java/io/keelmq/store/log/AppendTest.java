package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.MIB;
import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static io.keelmq.store.log.LogRig.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

class AppendTest {
    @TempDir
    Path dir;

    @ParameterizedTest
    @EnumSource
    void entriesAreGaplessAcrossSegmentsAndRestarts(AppendMode mode) throws IOException {
        try (LogRig rig = new LogRig(dir, SMALL_SEGMENT)) {
            rig.config.appendMode(mode);
            for (int epoch = 1; epoch <= 3; epoch++) {
                rig.open();
                assertThat(rig.log.stoppedCleanly()).isTrue();
                assertThat(rig.log.lastEpoch()).isEqualTo(epoch - 1);
                for (int bytes = 0; bytes < 20_000; bytes += 997) {
                    long end = rig.log.endPosition();
                    assertThat(rig.append(epoch, bytes).position()).isEqualTo(end);
                }
                rig.assertHoldsWhatWasWritten();
                rig.log.close();
            }
            assertThat(rig.written).hasSize(63);
            assertThat(rig.segmentFiles())
                    .hasSizeGreaterThan(9)
                    .allSatisfy(file -> assertThat(file).hasSize(SMALL_SEGMENT));
        }
    }

    @ParameterizedTest
    @EnumSource
    void gathersManyBuffersAndLeavesThemAsTheyWere(AppendMode mode) throws IOException {
        ByteBuffer[] records = new ByteBuffer[3000];
        ByteBuffer expected = ByteBuffer.allocate(records.length * Integer.BYTES);
        for (int i = 0; i < records.length; i++) {
            ByteBuffer record = i % 2 == 0 ? ByteBuffer.allocate(12) : ByteBuffer.allocateDirect(12);
            records[i] = record.putInt(4, i).position(4).limit(8);
            expected.putInt(i);
        }
        try (LogRig rig = new LogRig(dir, MIB)) {
            rig.config.appendMode(mode);
            rig.open().append(1, records);

            try (Lease lease = rig.log.lease(rig.log.lastPayloadPosition(), expected.capacity())) {
                assertThat(lease.bytes()).isEqualTo(expected.flip());
            }
            assertThat(records).allMatch(record -> record.position() == 4 && record.limit() == 8);
        }
    }

    @ParameterizedTest
    @ValueSource(longs = {SMALL_SEGMENT, MIB + 13, (1L << 30) + MIB})
    void takesTheLargestEntryAndRefusesOneByteMore(long segmentBytes) throws IOException {
        try (LogRig rig = new LogRig(dir, segmentBytes)) {
            rig.config.hotWindowBytes(32 * MIB);
            int largest = rig.open().maxPayloadBytes();
            rig.append(2, 1, largest);

            assertThatThrownBy(() -> rig.append(largest + 1)).hasMessageContaining("limit of " + largest);
            rig.log.abandon();
            assertThat(rig.open().endPosition()).isEqualTo(rig.written.getLast().end());
            rig.assertHoldsWhatWasWritten();
        }
    }

    @Test
    void appendTimeNeverGoesBackEvenAcrossARestart() throws IOException {
        AtomicLong now = new AtomicLong(5_000_000);
        try (LogRig rig = new LogRig(dir, MIB)) {
            rig.config.clock(now::get);
            rig.open();
            rig.append(10);
            rig.log.close();
            now.addAndGet(-3_600_000);
            rig.open();

            assertThat(rig.log.appendTimeCold(rig.append(10).position())).isEqualTo(5_000_000);
        }
    }

    @Test
    void aQuietLogCanRollSoThatItsSegmentExpires() throws IOException {
        try (LogRig rig = new LogRig(dir, MIB)) {
            rig.open();
            rig.append(10);
            await().until(() -> rig.log.roomBytes() > MIB);
            rig.log.rollSoon();
            long second = rig.append(10).position();
            rig.append(10);
            rig.log.flush();
            rig.log.dropBelow(rig.log.endPosition());
            rig.log.close();

            assertThat(rig.open().startPosition()).isEqualTo(second);
            assertThat(rig.segmentFiles()).hasSize(1);
            rig.assertHoldsWhatWasWritten();
        }
    }

    @Test
    void anInterruptClosesNothingThatOthersUse() throws IOException {
        try (LogRig rig = new LogRig(dir, MIB)) {
            rig.config.appendMode(AppendMode.PWRITE);
            rig.open();
            rig.append(100);

            Thread.currentThread().interrupt();
            rig.append(100);
            rig.log.flush();
            try (Lease lease = rig.log.lease(0, 100)) {
                assertThatThrownBy(() -> lease.channel().read(ByteBuffer.allocate(1), 0))
                        .isInstanceOf(ClosedByInterruptException.class);
            }
            assertThat(Thread.interrupted()).isTrue();

            rig.append(100);
            rig.assertHoldsWhatWasWritten();
            await().untilAsserted(() -> {
                try (Lease lease = rig.log.lease(0, 100)) {
                    assertThat(lease).isNotNull();
                    assertThat(lease.channel().size()).isEqualTo(MIB);
                }
            });
        }
    }
}

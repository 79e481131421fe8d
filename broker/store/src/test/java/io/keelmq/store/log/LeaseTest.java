package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.MIB;
import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static io.keelmq.store.log.LogRig.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.store.log.LogRig.Written;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class LeaseTest {
    @TempDir
    Path dir;

    private LogRig rig;

    @BeforeEach
    void writeFourSegments() throws IOException {
        rig = new LogRig(dir, SMALL_SEGMENT);
        rig.open();
        rig.append(40, 1, 6_000);
        rig.log.flush();
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void givesNoLeaseOutsideTheLogOrAcrossSegments() {
        assertThat(rig.log.lease(-1, 1)).isNull();
        assertThat(rig.log.lease(rig.log.endPosition() - 1, 2)).isNull();
        assertThat(rig.log.lease(rig.written.get(10).position() - 1, 2)).isNull();
        assertThat(rig.log.leaseEntries(5, 1_000)).isNull();
    }

    @Test
    void leasesWholeEntriesAndAlwaysAtLeastOne() {
        try (Lease one = rig.log.leaseEntries(0, 1);
                Lease two = rig.log.leaseEntries(0, 15_000);
                Lease segment = rig.log.leaseEntries(0, MIB)) {
            assertThat(one.length()).isEqualTo(rig.written.get(0).end());
            assertThat(two.length()).isEqualTo(rig.written.get(1).end());
            assertThat(segment.length()).isEqualTo(rig.written.get(9).end());
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aLeaseOutlivesItsSegmentAndThenNothingIsLeft() throws IOException {
        Written entry = rig.written.get(3);
        Lease lease = leasePayload(entry).retain();
        lease.release();

        rig.log.dropBelow(rig.log.endPosition());
        await().until(() -> rig.segmentFiles().size() == 1);
        assertThat(leasePayload(entry)).isNull();
        assertThatThrownBy(() -> rig.log.readCold(entry.position(), ByteBuffer.allocate(1)))
                .isInstanceOf(PositionGoneException.class);
        assertHolds(lease, entry);

        lease.release();
        await().until(() -> !lease.channel().isOpen());
        assertThatThrownBy(lease::release).isInstanceOf(IllegalStateException.class);
        rig.log.close();
        assertThat(rig.countInProc("maps")).isZero();
    }

    @Test
    void leasesKeepTheirBytesThroughATruncationAndAClose() throws IOException {
        Written sameSegment = rig.written.get(17);
        Written laterSegment = rig.written.get(35);
        Lease first = leasePayload(sameSegment);
        Lease second = leasePayload(laterSegment);

        rig.truncate(rig.written.get(12).position());
        rig.append(40, 2, 5_000);
        rig.assertHoldsWhatWasWritten();
        rig.log.close();

        assertHolds(first, sameSegment);
        assertHolds(second, laterSegment);
        first.release();
        second.release();
        await().until(() -> !first.channel().isOpen() && !second.channel().isOpen());
        rig.open();
        rig.assertHoldsWhatWasWritten();
    }

    @Test
    void readersRacingWithTruncationExpiryAndEvictionSeeOnlyIntactEntries() throws Exception {
        rig.log.close();
        rig.config.hotWindowBytes(100_000);
        rig.open();
        AtomicBoolean done = new AtomicBoolean();
        AtomicLong target = new AtomicLong();
        AtomicLong leases = new AtomicLong();
        long seed = System.nanoTime();
        System.out.println("seed " + seed);
        Random random = new Random(seed);
        try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
            Future<?> reader = pool.submit(() -> {
                while (!done.get()) {
                    leases.addAndGet(checkEntryAt(target.get()));
                }
                return null;
            });
            try {
                for (int round = 0; (round < 60 || leases.get() == 0) && !reader.isDone(); round++) {
                    // Entries of one size keep their boundaries, so the target stays one.
                    rig.append(12, round + 2, 6_000);
                    target.set(rig.written
                            .get(rig.written.size() - 1 - random.nextInt(12))
                            .position());
                    rig.log.flush();
                    rig.truncate(rig.written
                            .get(rig.written.size() - 1 - random.nextInt(12))
                            .position());
                    rig.log.dropBelow(rig.log.endPosition() - 80_000);
                }
            } finally {
                done.set(true);
            }
            reader.get();
        }
        rig.assertHoldsWhatWasWritten();
    }

    private int checkEntryAt(long position) throws IOException {
        try (Lease lease = rig.log.leaseEntries(position, 1)) {
            try {
                rig.log.readEntriesCold(position, ByteBuffer.allocate(7_000));
            } catch (PositionGoneException e) {
                assertThat(e).hasMessageContaining("are gone");
            }
            if (lease == null) {
                return 0;
            }
            assertThat(Entry.position(lease.bytes(), 0)).isEqualTo(position);
            assertThat(Entry.hasValidCrc(lease.bytes(), 0)).isTrue();
            return 1;
        }
    }

    private Lease leasePayload(Written entry) {
        return rig.log.lease(
                entry.position() + Entry.HEADER_BYTES, entry.payload().remaining());
    }

    private static void assertHolds(Lease lease, Written entry) throws IOException {
        assertThat(lease.bytes()).isEqualTo(entry.payload());
        ByteBuffer fromFile = ByteBuffer.allocate(lease.length());
        lease.channel().read(fromFile, lease.fileOffset());
        assertThat(fromFile.flip()).isEqualTo(entry.payload());
    }
}

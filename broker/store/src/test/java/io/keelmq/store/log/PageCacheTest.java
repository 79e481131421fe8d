package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.MIB;
import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static io.keelmq.store.log.LogRig.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.keelmq.store.log.LogRig.Written;
import io.keelmq.store.os.ColdReadMode;
import io.keelmq.store.os.Residency;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** What the log keeps locked, mapped and cached, as the kernel reports it. */
@EnabledOnOs(OS.LINUX)
class PageCacheTest {
    @TempDir
    Path dir;

    @BeforeEach
    void needARealDisk() throws IOException {
        assumeTrue(!Files.getFileStore(dir).type().equals("tmpfs"), "tmpfs cannot evict");
    }

    @ParameterizedTest
    @EnumSource
    void theNextSegmentIsResidentBeforeItIsNeeded(AppendMode mode) throws IOException {
        try (LogRig rig = new LogRig(dir, 16 * MIB)) {
            rig.config.appendMode(mode);
            rig.open();
            rig.append(15, 1, MIB);

            await().until(() -> {
                List<Path> spares = new SegmentFiles(dir).listSpares();
                return rig.segmentFiles().size() == 1
                        && spares.size() == 1
                        && Residency.residentBytes(spares.getFirst(), 0, 16 * MIB) >= 15 * MIB;
            });
        }
    }

    @Test
    void lockedMemoryFilesAndMappingsStayBoundedOverManyRolls() throws IOException {
        try (LogRig rig = new LogRig(dir, SMALL_SEGMENT)) {
            long lockedBefore = lockedKib();
            rig.open();
            rig.append(2 * Segments.MAX_HOT, 1, 60_000);
            rig.log.flush();

            await().untilAsserted(() -> {
                assertThat(rig.log.lockedBytes()).isBetween(1L, 2L * SMALL_SEGMENT);
                assertThat(lockedKib() - lockedBefore).isBetween(1L, 2L * SMALL_SEGMENT / 1024);
                assertThat(rig.countInProc("maps")).isLessThan(Segments.MAX_HOT + 16);
                assertThat(openFiles()).isLessThan(Segments.MAX_HOT + 32);
            });
            rig.assertHoldsWhatWasWritten();
            rig.log.close();
            assertThat(openFiles()).isZero();
        }
    }

    @ParameterizedTest
    @CsvSource({"UNCACHED,PWRITE,8", "EVICT,PWRITE,64", "UNCACHED,MAPPED,64", "EVICT,MAPPED,8"})
    void oldBytesLeaveTheCacheAndColdReadsNeitherBringThemBackNorEvict(
            ColdReadMode reads, AppendMode appends, int segmentMib) throws IOException {
        try (LogRig rig = new LogRig(dir, (long) segmentMib * MIB)) {
            rig.config.hotWindowBytes(5 * MIB).coldReadMode(reads).appendMode(appends);
            long cold = writeAndAwaitEviction(rig);
            assertThat(rig.log.lease(0, 100)).isNull();

            rig.assertHoldsWhatWasWritten();
            for (long position = 7; position < cold - 1_000; position += 300_007) {
                rig.log.readCold(position, ByteBuffer.allocateDirect(1_000));
            }

            assertThat(LogCache.residentBytesBelow(dir, cold)).isLessThan(cold / 100);
            for (Written entry : rig.written) {
                try (Lease lease = rig.log.leaseEntries(entry.position(), 1)) {
                    assertThat(lease != null).isEqualTo(entry.position() >= rig.log.hotStartPosition());
                }
            }
        }
    }

    @Test
    void ordinaryReadsDoFillTheCache() throws IOException {
        try (LogRig rig = new LogRig(dir, 8 * MIB)) {
            rig.config.hotWindowBytes(5 * MIB).coldReadMode(ColdReadMode.CACHED);
            long cold = writeAndAwaitEviction(rig);
            rig.assertHoldsWhatWasWritten();

            assertThat(LogCache.residentBytesBelow(dir, cold)).isGreaterThan(cold / 2);
        }
    }

    @Test
    void leasedBytesAreNotEvictedUntilReleased() throws IOException {
        try (LogRig rig = new LogRig(dir, 32 * MIB)) {
            rig.config.hotWindowBytes(2 * MIB);
            rig.open();
            rig.append(MIB);
            try (Lease lease = rig.log.lease(0, MIB)) {
                rig.append(9, 1, MIB);
                rig.log.flush();
                await().until(() -> rig.log.hotStartPosition() > 4 * MIB);
                // The sweep that moved the hot window is over once a later one has moved it again.
                long swept = rig.log.hotStartPosition();
                rig.append(MIB);
                await().until(() -> rig.log.hotStartPosition() > swept);
                assertThat(LogCache.residentBytesBelow(dir, lease.length())).isEqualTo(MIB);
            }
            await().until(() -> LogCache.residentBytesBelow(dir, MIB) == 0);
        }
    }

    @Test
    void afterARebootHotBytesAreLeasedOnlyIfResident() throws IOException {
        try (LogRig rig = new LogRig(dir, MIB)) {
            rig.open();
            rig.append(30, 1, 100_000);
            rig.log.close();
            try (Lease stillCached = rig.open().lease(0, 1_000)) {
                assertThat(stillCached).isNotNull();
            }
            rig.log.close();
            LogCache.evict(dir);

            assertThat(rig.open().lease(0, 1_000)).isNull();
            rig.assertHoldsWhatWasWritten();
        }
    }

    /** Returns a position below which nothing is cached. */
    private long writeAndAwaitEviction(LogRig rig) throws IOException {
        rig.open();
        rig.append(100, 1, 200_000);
        rig.log.flush();
        long hotStart = rig.log.endPosition() - rig.log.hotWindowBytes();
        long cold = hotStart - Mapping.CHUNK_BYTES;
        await().until(() -> rig.log.hotStartPosition() == hotStart && LogCache.residentBytesBelow(dir, cold) == 0);
        return cold;
    }

    private static long lockedKib() throws IOException {
        return Files.readAllLines(Path.of("/proc/self/status")).stream()
                .filter(line -> line.startsWith("VmLck:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    private long openFiles() throws IOException {
        long count = 0;
        try (Stream<Path> descriptors = Files.list(Path.of("/proc/self/fd"))) {
            for (Path descriptor : descriptors.toList()) {
                count += descriptor.toFile().getCanonicalFile().toPath().startsWith(dir.toRealPath()) ? 1 : 0;
            }
        }
        return count;
    }
}

package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The zeros that are written ahead of appends which are forced one by one. */
class PaddingTest {
    @TempDir
    Path dir;

    @ParameterizedTest
    @EnumSource
    void zerosNeverReplaceEntriesOrGrowASegment(AppendMode mode) throws IOException {
        try (LogRig rig = new LogRig(dir, MIB / 2)) {
            rig.config.appendMode(mode);
            rig.open();
            appendAndFlush(rig, 60, 20_000);
            rig.truncate(rig.written.get(20).position());
            appendAndFlush(rig, 40, 15_000);
            rig.assertHoldsWhatWasWritten();
            rig.log.abandon();

            assertThat(rig.open().endPosition()).isEqualTo(rig.written.getLast().end());
            rig.assertHoldsWhatWasWritten();
            assertThat(rig.segmentFiles())
                    .hasSize(2)
                    .allSatisfy(file -> assertThat(file).hasSize(MIB / 2));
        }
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void onlySmallFlushesArePadded() throws IOException {
        try (LogRig rig = new LogRig(dir, 16 * MIB)) {
            rig.open();
            assertThat(bytesWrittenPerByte(rig, 100_000)).isBetween(1.0, 1.01);
            assertThat(bytesWrittenPerByte(rig, 10_000)).isBetween(1.5, 2.5);
        }
    }

    private static double bytesWrittenPerByte(LogRig rig, int entryBytes) throws IOException {
        int entries = 60;
        long before = bytesWrittenByThisThread();
        appendAndFlush(rig, entries, entryBytes);
        return (double) (bytesWrittenByThisThread() - before) / (entries * entryBytes);
    }

    private static long bytesWrittenByThisThread() throws IOException {
        return Files.readAllLines(Path.of("/proc/thread-self/io")).stream()
                .filter(line -> line.startsWith("wchar:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    private static void appendAndFlush(LogRig rig, int entries, int bytes) {
        for (int i = 0; i < entries; i++) {
            rig.append(bytes);
            rig.log.flush();
        }
    }
}

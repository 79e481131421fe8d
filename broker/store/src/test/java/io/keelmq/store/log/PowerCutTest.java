package io.keelmq.store.log;

import static io.keelmq.store.log.LogRig.SMALL_SEGMENT;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs random work on a log, cuts the power, and checks what comes back, several times over. Repeat one seed with
 * {@code -Dkeelmq.seed=N}.
 */
class PowerCutTest {
    private static final int PAGE_BYTES = 4096;

    @TempDir
    Path dir;

    @Test
    void keepsAllThatWasFlushedAndInventsNothing() throws IOException {
        runSeeds(40);
    }

    @Test
    @Tag("long")
    @Timeout(3600)
    void keepsAllThatWasFlushedOverManySeeds() throws IOException {
        runSeeds(2_000);
    }

    private void runSeeds(int count) throws IOException {
        long first = Long.getLong("keelmq.seed", new Random().nextInt(1 << 30));
        System.out.println("power cuts from seed " + first);
        for (long seed = first; seed < first + count; seed++) {
            Path home = dir.resolve("seed-" + seed);
            try {
                run(home, new Random(seed));
            } catch (IOException | RuntimeException | AssertionError e) {
                throw new AssertionError("seed " + seed + ": " + e.getMessage(), e);
            }
            for (String file : LogRig.fingerprint(home).keySet()) {
                Files.delete(home.resolve(file));
            }
        }
    }

    private static void run(Path home, Random random) throws IOException {
        try (LogRig rig = new LogRig(home, SMALL_SEGMENT, random)) {
            rig.open();
            for (int epoch = 1; epoch <= 4; epoch++) {
                byte[] syncedMark = work(rig, epoch, random);
                long flushed = rig.log.flushedPosition();
                long end = rig.log.endPosition();
                long start = rig.log.startPosition();
                boolean spoiled = cutPower(rig, syncedMark, random);

                rig.config.appendMode(random.nextBoolean() ? AppendMode.MAPPED : AppendMode.PWRITE);
                rig.config.segmentBytes(SMALL_SEGMENT + random.nextInt(SMALL_SEGMENT));
                rig.open();
                assertThat(rig.log.startPosition()).isLessThanOrEqualTo(start);
                assertThat(rig.log.endPosition()).isBetween(spoiled ? flushed : end, end);
                rig.assertHoldsWhatWasWritten();
            }
        }
    }

    /** Returns the flush mark as it was when last surely synced. */
    private static byte[] work(LogRig rig, int epoch, Random random) throws IOException {
        Path mark = rig.dir.resolve("flushed");
        byte[] synced = Files.readAllBytes(mark);
        for (int steps = random.nextInt(40); steps > 0; steps--) {
            int choice = random.nextInt(40);
            long position = rig.written.isEmpty()
                    ? -1
                    : rig.written.get(random.nextInt(rig.written.size())).position();
            if (choice < 4) {
                rig.log.flush();
            } else if (choice == 4 && position >= rig.log.startPosition()) {
                rig.truncate(position);
                synced = Files.readAllBytes(mark);
            } else if (choice == 5) {
                rig.log.dropBelow(position);
            } else {
                rig.append(epoch, random.nextInt(random.nextBoolean() ? 200 : 30_000));
            }
        }
        return synced;
    }

    /** False if it was only the process that died. */
    private static boolean cutPower(LogRig rig, byte[] syncedMark, Random random) throws IOException {
        long flushed = rig.log.flushedPosition();
        rig.log.abandon();
        boolean spoils = random.nextInt(5) > 0;
        for (Path file : rig.segmentFiles()) {
            long start = SegmentFiles.startOf(file);
            boolean holdsUnflushed = rig.log.segmentEnd(start) > flushed;
            if (spoils && holdsUnflushed) {
                spoil(file, (int) Math.max(0, flushed - start), (int) (rig.log.segmentEnd(start) - start), random);
            }
            if (start >= flushed && random.nextBoolean()) {
                Files.move(file, rig.dir.resolve("spare").resolve("unrenamed-" + start));
            }
        }
        // The mark's newer writes are lost, unless one raised the start: those are synced before any deletion.
        Path mark = rig.dir.resolve("flushed");
        long start = FlushMark.read(rig.dir).start();
        if (spoils && random.nextBoolean() && ByteBuffer.wrap(syncedMark).getLong(8) == start) {
            Files.write(mark, syncedMark);
        }
        return spoils;
    }

    /** Each unflushed page is kept, lost, scrambled or replaced by another. A file never flushed may lose its length. */
    private static void spoil(Path file, int from, int to, Random random) throws IOException {
        byte[] original = Files.readAllBytes(file);
        byte[] bytes = original.clone();
        for (int at = from; at < to; at = (at / PAGE_BYTES + 1) * PAGE_BYTES) {
            byte[] page = new byte[Math.min(bytes.length - at, PAGE_BYTES - at % PAGE_BYTES)];
            int fate = random.nextInt(12);
            if (fate == 1) {
                random.nextBytes(page);
            } else if (fate == 2) {
                System.arraycopy(original, random.nextInt(8) * PAGE_BYTES, page, 0, page.length);
            }
            if (fate <= 2) {
                System.arraycopy(page, 0, bytes, at, page.length);
            }
        }
        boolean shortened = from == 0 && random.nextInt(4) == 0;
        Files.write(file, shortened ? Arrays.copyOf(bytes, random.nextInt(to)) : bytes);
    }
}

package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.store.StoreArchive;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Reads the archive's files again and again, a chunk at a time, so that damage is found while there is a good copy. A
 * master also reads the bucket's objects, in one pass a week. A process begins at a random file. The copier's thread owns it.
 */
final class ArchiveScrubber {
    private static final long REST_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final long BUCKET_REST_NANOS = TimeUnit.DAYS.toNanos(7);

    private final StoreArchive archive;
    private final ReplicaState replica;
    private final long bytesPerSecond;
    private final AtomicLong scrubbedBytes = new AtomicLong();

    /** What is left of this pass. */
    private final Deque<ArchiveFile> files = new ArrayDeque<>();

    private int page = -1;
    private boolean readsBucket;
    private long nextStepNanos = System.nanoTime() + REST_NANOS;
    private long nextBucketPassNanos = System.nanoTime();

    ArchiveScrubber(StoreArchive archive, ReplicaState replica, long bytesPerSecond) {
        this.archive = archive;
        this.replica = replica;
        this.bytesPerSecond = bytesPerSecond;
    }

    long scrubbedBytes() {
        return scrubbedBytes.get();
    }

    /** Reads a chunk if one is due, and returns how long to wait for the next, at most {@code longest}. */
    Duration step(Duration longest) throws IOException {
        if (bytesPerSecond > 0 && System.nanoTime() - nextStepNanos >= 0) {
            nextStepNanos = System.nanoTime() + REST_NANOS;
            if (files.isEmpty()) {
                beginPass();
            }
            long bytes = files.isEmpty() ? 0 : readChunk(files.getFirst());
            scrubbedBytes.addAndGet(bytes);
            if (!files.isEmpty()) {
                nextStepNanos += TimeUnit.SECONDS.toNanos(bytes) / bytesPerSecond - REST_NANOS;
            }
        }
        return bytesPerSecond == 0
                ? longest
                : Duration.ofNanos(Math.clamp(nextStepNanos - System.nanoTime(), 0, longest.toNanos()));
    }

    private void beginPass() {
        List<ArchiveFile> all = new ArrayList<>(archive.manifest().files());
        Collections.rotate(all, ThreadLocalRandom.current().nextInt(all.size() + 1));
        files.addAll(all);
        readsBucket = replica.isMaster()
                && System.nanoTime() - nextBucketPassNanos >= 0
                && all.stream().anyMatch(file -> file.object() != null);
        if (readsBucket) {
            nextBucketPassNanos = System.nanoTime() + BUCKET_REST_NANOS;
        }
    }

    private long readChunk(ArchiveFile file) throws IOException {
        int first = page >= 0 ? page : file.firstLocalPage();
        boolean goesOn = false;
        try {
            if (!archive.manifest().files().contains(file)) {
                return 0;
            }
            long bytes = archive.directory.readAndCheck(file, first).remaining();
            if (page < 0 && readsBucket && file.object() instanceof ArchiveId object) {
                bytes += scrubObject(file, object);
            }
            goesOn = first + file.chunkAt(first) < file.pages();
            return bytes;
        } catch (NoSuchFileException replacedOrMissing) {
            return 0;
        } finally {
            page = goesOn ? first + file.chunkAt(first) : -1;
            if (!goesOn) {
                files.removeFirst();
            }
        }
    }

    /** Reads the whole object in one request, notes its damaged pages, and returns the bytes of its batches. */
    private long scrubObject(ArchiveFile file, ArchiveId object) throws IOException {
        archive.directory.bucket.verify(file, object).stream()
                .filter(bad -> bad < file.batchPages())
                .forEach(bad -> archive.directory.damage.note(file, bad));
        return file.batchBytes();
    }
}

package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.replica.Replicator;
import io.keelmq.store.Store;
import io.keelmq.store.archive.ArchiveBuilder;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.Compaction;
import io.keelmq.store.archive.ManifestChange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** The steps that change the archive, in one epoch. Each returns once its change is committed at DISK. Archiver thread. */
record ArchiveJobs(
        Leadership master, Store store, RetentionClasses classes, ArchiveCopier copier, AtomicLong writtenBytes) {
    private static final Duration POLL = Duration.ofMillis(20);
    private static final Duration MAX_COPYING = Duration.ofMinutes(10);

    /** Copies the live batches between two segments' starts out of the log, or as many as fill a file. */
    void archiveLog(long from, long to, long fileBytes) throws IOException, InterruptedException {
        // Waits until the log is on every in-sync disk, so that only a forced election can cut what the files hold.
        master.write(1, () -> true);
        try (ArchiveBuilder builder = builder()) {
            ArchiveBuilder.Built built = store.archive().copyOut(from, to, fileBytes, builder);
            adopt(ManifestChange.of(new ManifestChange.Marks(built.endPosition(), 0, 0, 0), built.files()));
        }
    }

    /** Replaces some files with what is live in them. */
    void merge(List<ArchiveFile> files, boolean hasLive) throws IOException, InterruptedException {
        try (ArchiveBuilder builder = builder()) {
            adopt(ManifestChange.replacing(files, hasLive ? builder.merge(files) : List.of()));
        }
    }

    /** Compacts all the files that have live batches of compacted topics. They come in the manifest's order. */
    void compact(List<ArchiveFile> files, Compaction.Tombstones tombstones) throws IOException, InterruptedException {
        long archivedTo = store.archive().manifest().marks().archivedTo();
        long messages = files.stream().mapToLong(ArchiveFile::messages).sum();
        try (ArchiveBuilder builder = builder();
                Compaction compaction = new Compaction(builder, classes::isCompacted, tombstones, messages)) {
            compaction.read(files);
            for (ArchiveFile file : files) {
                if (compaction.wouldChange(file)
                        || file.hasTombstones()
                        || file.retentionClass() != RetentionClasses.COMPACTED) {
                    adopt(ManifestChange.replacing(List.of(file), compaction.rewrite(file)));
                }
            }
        }
        log(ManifestChange.of(new ManifestChange.Marks(0, archivedTo, 0, 0), List.of()));
    }

    /** Logs a change that brings no new file. */
    void log(ManifestChange change) throws IOException, InterruptedException {
        append(change.adoption());
        copier.sweep();
    }

    private void adopt(ManifestChange change) throws IOException, InterruptedException {
        if (change.added().isEmpty()) {
            log(change);
            return;
        }
        writtenBytes.addAndGet(
                change.added().stream().mapToLong(ArchiveFile::localBytes).sum());
        long proposal = append(change.proposal());
        ByteBuffer adoption = change.adoption();
        Replicator replicator = master.replica().replicator();
        long deadline = System.nanoTime() + MAX_COPYING.toNanos();
        // The check is repeated with the append, since a slave may begin to join in between.
        while (!master.read(() -> replicator.mayAdopt(proposal))
                || !master.write(
                        adoption.remaining(), () -> replicator.mayAdopt(proposal) && store.append(adoption) > 0)) {
            if (change.added().stream()
                    .anyMatch(file -> store.archive().directory.damage.next(file.id(), 0) >= 0)) {
                throw new IOException("a new archive file was damaged on this disk before it had been copied");
            }
            if (System.nanoTime() - deadline > 0) {
                throw new IOException("an in-sync slave has not copied a new archive file in " + MAX_COPYING.toMinutes()
                        + " minutes; see its log");
            }
            Thread.sleep(POLL);
        }
        copier.sweep();
    }

    private long append(ByteBuffer record) throws IOException, InterruptedException {
        return master.write(record.remaining(), () -> store.append(record));
    }

    private ArchiveBuilder builder() {
        return new ArchiveBuilder(store.archive().directory, classes, master.epoch(), store.endPosition());
    }
}

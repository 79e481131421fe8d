package io.keelmq.store;

import io.keelmq.store.checkpoint.Snapshot;
import io.keelmq.store.checkpoint.SnapshotFiles;
import io.keelmq.store.index.Cut;
import io.keelmq.store.index.IndexFiles;
import io.keelmq.store.index.IndexSource;
import io.keelmq.store.os.UncachedReader;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The {@code consumequeue} directory: index files, and snapshots at the latest of their ends. */
final class DerivedFiles {
    final IndexFiles index;
    private final SnapshotFiles snapshots;
    final Path directory;

    DerivedFiles(Path storeDirectory, String diskId, IndexSource log, UncachedReader disk) throws IOException {
        directory = Files.createDirectories(storeDirectory.resolve("consumequeue"));
        index = IndexFiles.open(directory, log, disk);
        snapshots = new SnapshotFiles(directory, diskId);
    }

    /** The index file comes first, because a snapshot is of no use without it. A repeat after a failure is safe. */
    void seal(Cut cut, Snapshot snapshot, long hotStart) throws IOException {
        if (!index.hasSealAt(cut.endPosition())) {
            index.seal(cut, hotStart);
        }
        snapshots.write(snapshot);
    }

    /**
     * Goes back to the last seal at or below a position, and returns its snapshot, or null if the log must be scanned
     * from its start. What is deleted stays deleted through a power cut, or it could describe a history that was cut.
     */
    @Nullable
    Snapshot rewindTo(long position, long logStart) throws IOException {
        Files.createDirectories(directory);
        Snapshot snapshot = snapshots.rewindTo(at -> at > logStart && at <= position && index.hasSealAt(at));
        index.dropAfter(snapshot == null ? -1 : snapshot.position());
        try (FileChannel entries = FileChannel.open(directory)) {
            entries.force(true);
        }
        return snapshot;
    }
}

package io.keelmq.store.index;

import io.keelmq.store.index.IndexCursor.Run;
import java.io.IOException;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Searches across one list of index files. */
final class FileSearch {
    private static final long ABSENT = -1;
    /** A reader that goes on finds its batch in the file it last read, or in the one after. */
    private static final int HINTED_PROBES = 2;

    private enum Probe {
        EARLIER,
        HERE,
        LATER
    }

    private final List<IndexFile> files;
    private final ColdPages coldPages;

    FileSearch(IndexFiles index) {
        this.files = index.list();
        this.coldPages = index.coldPages;
    }

    /** Bisects the files for an offset. Unless {@code mayWait}, it gives up on a file that is not in memory. */
    Lookup lookup(long queueId, long offset, long positionHint, boolean mayWait, BatchList out) throws IOException {
        int low = mayWait ? 0 : firstMapped();
        int high = files.size();
        int hinted = positionHint > 0 ? HINTED_PROBES : 0;
        int next = Math.max(low, indexAt(positionHint));
        boolean mayBeBelowLow = low > 0;
        while (low < high) {
            int index = hinted-- > 0 ? Math.clamp(next++, low, high - 1) : (low + high) >>> 1;
            Probe probe = probe(files.get(index), queueId, offset, mayWait, out);
            if (probe == Probe.HERE) {
                return Lookup.FOUND;
            } else if (probe == Probe.EARLIER) {
                high = index;
            } else {
                low = index + 1;
                mayBeBelowLow = probe == null;
            }
        }
        return mayBeBelowLow ? out.cold(files.get(low - 1).to()) : Lookup.EXPIRED;
    }

    private @Nullable Probe probe(IndexFile file, long queueId, long offset, boolean mayWait, BatchList out)
            throws IOException {
        IndexFile.Search<Probe> search = cursor -> {
            Run run = cursor.run(queueId);
            if (run == null || offset >= run.nextOffset()) {
                return Probe.LATER;
            }
            if (offset < run.firstOffset()) {
                return Probe.EARLIER;
            }
            out.clear();
            cursor.copy(run, offset, out);
            return Probe.HERE;
        };
        return mayWait ? file.searchCold(coldPages, search) : file.searchResident(search);
    }

    /** The queue's first offset at or after a position, or -1 if the files from there on do not know the queue. */
    long offsetAt(long queueId, long position) throws IOException {
        int low = indexAt(position);
        int high = files.size();
        long offset = ABSENT;
        for (int index = low; low < high; index = (low + high) >>> 1) {
            long found = files.get(index).searchCold(coldPages, cursor -> {
                Run run = cursor.run(queueId);
                return run == null ? ABSENT : cursor.offsetAt(run, position);
            });
            if (found == ABSENT) {
                low = index + 1;
            } else {
                offset = found;
                high = index;
            }
        }
        return offset;
    }

    /** An entry's position from which a short scan reaches the first entry at or after a time. */
    long sampleBeforeTime(long millis) throws IOException {
        int index = first(i -> files.get(i).layout.firstTime() >= millis) - 1;
        return index < 0 ? 0 : files.get(index).searchCold(coldPages, cursor -> cursor.sampleBeforeTime(millis));
    }

    long timeAt(long position) throws IOException {
        int index = Math.min(indexAt(position), files.size() - 1);
        return index < 0 ? 0 : files.get(index).searchCold(coldPages, cursor -> cursor.timeAt(position));
    }

    private int indexAt(long position) {
        return first(i -> files.get(i).to() > position);
    }

    private int firstMapped() {
        int index = files.size();
        while (index > 0 && files.get(index - 1).mapping != null) {
            index--;
        }
        return index;
    }

    private int first(IntPredicate holdsFromThereOn) {
        int low = 0;
        int high = files.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (holdsFromThereOn.test(middle)) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low;
    }
}

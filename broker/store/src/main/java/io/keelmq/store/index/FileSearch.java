package io.keelmq.store.index;

import io.keelmq.store.index.IndexCursor.Run;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Searches across one list of index files. */
final class FileSearch {
    private static final long ABSENT = -1;
    /** A reader that goes on finds its batch in the file it last read, or in the one after. */
    private static final int HINTED_PROBES = 2;

    private static final Run NO_RUN = new Run(0, 0, 0, 0, Long.MIN_VALUE);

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

    /** Copies the queue's first batch that ends after an offset and whose greatest timestamp reaches a time, if any. */
    boolean copyAtTimestamp(long queueId, long offset, long millis, BatchList out) throws IOException {
        long searchedTo = offset;
        for (int index = 0; index < files.size(); index++) {
            if (files.get(index).layout.greatestTimestamp() < millis) {
                continue;
            }
            Run run = run(index, queueId);
            if (run.nextOffset() <= searchedTo) {
                index = lastWithNothingFrom(index, queueId, searchedTo);
            } else if (files.get(index)
                    .searchCold(coldPages, cursor -> cursor.copyAtTimestamp(run, offset, millis, out))) {
                return true;
            } else {
                searchedTo = run.nextOffset();
            }
        }
        return false;
    }

    /** The greatest of {@code known} and of the queue's timestamps in the files that reach past an offset. */
    long greatestTimestamp(long queueId, long offset, long known) throws IOException {
        long greatest = known;
        // Newest first, since timestamps mostly rise, and a file's header then rules it out.
        for (int index = files.size() - 1; index >= 0; index--) {
            if (files.get(index).layout.greatestTimestamp() > greatest) {
                Run run = run(index, queueId);
                if (run.nextOffset() <= offset) {
                    break;
                }
                greatest = Math.max(greatest, run.greatestTimestamp());
            }
        }
        return greatest;
    }

    /** Bisects past the files in which a queue was quiet, given one that has nothing of it from an offset on. */
    private int lastWithNothingFrom(int known, long queueId, long offset) throws IOException {
        int low = known + 1;
        int high = files.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (run(middle, queueId).nextOffset() > offset) {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        return low - 1;
    }

    private Run run(int index, long queueId) throws IOException {
        return files.get(index)
                .searchCold(coldPages, cursor -> Objects.requireNonNullElse(cursor.run(queueId), NO_RUN));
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

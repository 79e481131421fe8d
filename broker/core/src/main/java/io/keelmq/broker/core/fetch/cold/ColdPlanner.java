package io.keelmq.broker.core.fetch.cold;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.fetch.cold.ColdPlan.Finding;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveIndex;
import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.archive.Row;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;
import java.io.IOException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Reads the index for many cursors, on the cold pool, and finds every batch they want below a horizon.
 *
 * <p>The horizon closes in to the end of the oldest index file that any cursor needs, and further if the plan would
 * grow too large. Queues are looked up in the file's own order, so the index too is read in one pass. The event loop
 * leaves the cursors' offsets alone meanwhile.
 *
 * <p>If a cursor is in the archive, the plan is for the oldest archive file that any needs, and the others wait.
 */
final class ColdPlanner {

    private static final int MAX_BATCHES = 400_000;
    private static final int LOOKUP_BATCHES = 256;

    private final StoreReader store;
    private final Isolation isolation;
    private final Map<Long, AbortedRanges> aborted = new HashMap<>();
    private final ColdPlan.Reader[] cursors;
    private final long damagedPosition;
    private final BatchList batches = new BatchList(LOOKUP_BATCHES);
    private final Ranges ranges = new Ranges();
    private final Finding[] findings;
    private final ArchiveReader.@Nullable Found[] archived;
    private long horizon;
    private @Nullable ArchiveIndex oldestFile;

    private static final Finding NOTHING = new Finding.Nothing();

    ColdPlanner(StoreReader store, Isolation isolation, ColdPlan.Reader[] cursors, long horizon, long damagedPosition) {
        this.isolation = isolation;
        this.store = store;
        this.cursors = cursors;
        this.horizon = horizon;
        this.damagedPosition = damagedPosition;
        this.findings = new Finding[cursors.length];
        this.archived = new ArchiveReader.@Nullable Found[cursors.length];
    }

    CompletableFuture<ColdPlan> run(ColdPool pool) {
        return pool.submit(this::sortCursors)
                .thenCompose(count -> pool.forEach(count, this::lookUp))
                .thenCompose(_ -> pool.submit(this::chooseFile))
                .thenCompose(count -> pool.forEach(count, this::listArchived))
                .thenCompose(_ -> pool.submit(this::finish));
    }

    private int sortCursors() {
        Arrays.sort(cursors, Comparator.comparingLong(cursor -> cursor.queue));
        return cursors.length;
    }

    private void lookUp(int index) throws IOException {
        ColdPlan.Reader cursor = cursors[index];
        findings[index] = cursor.floor < Math.max(horizon, store.startPosition()) ? find(index) : NOTHING;
    }

    private Finding find(int index) throws IOException {
        ColdPlan.Reader cursor = cursors[index];
        Isolation.View view = isolation.view(cursor.queue, cursor.readsCommitted());
        if (view.isRebuilding()) {
            return NOTHING;
        }
        Lookup lookup = view.limit(
                store.lookupCold(cursor.queue, cursor.offset, cursor.floor, batches), cursor.offset, batches);
        if (lookup == Lookup.EXPIRED) {
            archived[index] = store.archivedCold(cursor.queue, cursor.offset, cursor.floor);
            return archived[index] != null
                    ? NOTHING
                    : new Finding.Expired(store.missingCold(cursor.queue, cursor.offset));
        }
        if (lookup != Lookup.FOUND) {
            return NOTHING;
        }
        if (!view.aborted().isEmpty()) {
            aborted.put(cursor.queue, view.aborted());
        }
        long first = batches.position(0);
        horizon = Math.min(horizon, first + Ranges.MAX_SPREAD_BYTES);
        long last = first;
        long endOffset = cursor.offset;
        long bytes = 0;
        do {
            for (int i = 0; i < batches.size() && batches.position(i) < horizon; i++) {
                if (batches.baseOffset(i) >= view.endOffset()
                        || (bytes > 0 && bytes + batches.length(i) > cursor.maxBytes())) {
                    return new Finding.Batches(first, last, endOffset);
                }
                bytes += batches.length(i);
                last = batches.position(i);
                endOffset = batches.baseOffset(i) + batches.count(i);
                if (cursor.wants(batches.tagBits(i))) {
                    if (last == damagedPosition) {
                        return new Finding.Damaged(null);
                    }
                    add(last, batches.length(i));
                }
            }
        } while (endOffset < view.endOffset() && lookUpMore(cursor, last));
        return new Finding.Batches(first, last, endOffset);
    }

    /** Goes on in the same index file if the list was too short, and otherwise closes the horizon in. */
    private boolean lookUpMore(ColdPlan.Reader cursor, long lastPosition) throws IOException {
        if (batches.position(batches.size() - 1) >= horizon) {
            return false;
        }
        long completeTo = batches.completeTo();
        if (batches.size() == LOOKUP_BATCHES
                && store.lookupCold(cursor.queue, batches.nextOffset(), lastPosition, batches) == Lookup.FOUND) {
            return true;
        }
        horizon = Math.min(horizon, completeTo);
        return false;
    }

    private void add(long position, int length) {
        ranges.add(position, length);
        if (ranges.size() < MAX_BATCHES) {
            return;
        }
        ranges.dropFrom(horizon);
        if (ranges.size() > MAX_BATCHES * 3 / 4) {
            ranges.sort();
            horizon = ranges.position(MAX_BATCHES / 2);
            ranges.dropFrom(horizon);
        }
    }

    /** Returns how many cursors to look at again. */
    private int chooseFile() {
        ArchiveReader.Found oldest = Arrays.stream(archived)
                .filter(Objects::nonNull)
                .min(Comparator.comparingInt(ArchiveReader.Found::fileNumber))
                .orElse(null);
        if (oldest == null) {
            return 0;
        }
        oldestFile = store.archive().index(oldest.file());
        horizon = Long.MAX_VALUE;
        ranges.clear();
        return cursors.length;
    }

    private void listArchived(int index) throws IOException {
        ArchiveIndex file = requireNonNull(oldestFile);
        if (archived[index] instanceof ArchiveReader.Found found
                && found.file().equals(file.file)
                && ranges.size() < MAX_BATCHES) {
            findings[index] = listArchived(cursors[index], found, file);
        } else if (findings[index] instanceof Finding.Batches) {
            findings[index] = NOTHING;
        }
    }

    /** Up to the first batch that is damaged, or that does not follow the one before it. */
    private Finding listArchived(ColdPlan.Reader cursor, ArchiveReader.Found found, ArchiveIndex file)
            throws IOException {
        Row last = null;
        long bytes = 0;
        for (int number = found.rowNumber();
                ranges.size() < MAX_BATCHES && file.rowOf(cursor.queue, number) instanceof Row row;
                number++) {
            String damage = cursor.wants(row.tagBits())
                    ? store.archive().directory.damage.of(file.file, row)
                    : null;
            bytes += row.length();
            if (last == null && damage != null) {
                return new Finding.Damaged(damage);
            } else if (last != null
                    && (damage != null || row.baseOffset() != last.endOffset() || bytes > cursor.maxBytes())) {
                break;
            } else if (cursor.wants(row.tagBits())) {
                ranges.add(row.at(), row.length());
            }
            last = row;
        }
        return new Finding.Batches(found.row().position(), requireNonNull(last).position(), last.endOffset());
    }

    private ColdPlan finish() {
        ranges.dropFrom(horizon);
        ranges.sort();
        ranges.join(ColdRead.JOINED_BYTES);
        ranges.trim();
        BatchSource source = oldestFile == null
                ? new BatchSource.Log(store)
                : new BatchSource.Archive(store.archive(), oldestFile.file);
        return new ColdPlan(findings, source, ranges, horizon, oldestFile == null ? aborted : Map.of());
    }
}

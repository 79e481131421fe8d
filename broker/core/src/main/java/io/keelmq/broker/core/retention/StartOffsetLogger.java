package io.keelmq.broker.core.retention;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.core.group.GroupActivity;
import io.keelmq.broker.core.group.GroupCoordinator;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.Store;
import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Gatherers;

/** Logs the new starts of one survey, a page of queues at a time, each held back to what the groups still need. */
final class StartOffsetLogger {
    /** Bounds each turn on the log thread, for which sends wait. */
    private static final int LOOKS_PER_TURN = 1_000;

    private static final int BYTES_PER_LOOK = 20 + GroupActivity.BYTES_PER_GROUP;

    /**
     * A queue whose start may move.
     *
     * @param dueOffset the messages before it are past their age
     * @param forcedOffset those before it go even if they are unread
     */
    record Candidate(long queue, TopicLimits limits, long dueOffset, long forcedOffset) {}

    private final Leadership master;
    private final Store store;
    private final Catalog catalog;
    private final GroupOffsets offsets;
    private final GroupActivity activity;
    private final Isolation isolation;
    private final GroupHolds holds;
    private final List<Candidate> turn = new ArrayList<>();
    private int looks;

    /** The queues whose starts could not move all the way, with where they were due to. */
    final Map<Long, Long> heldBack = new HashMap<>();

    StartOffsetLogger(Leadership master, Store store, GroupCoordinator groups, GroupHolds holds) {
        this.isolation = groups.lookup().isolation();
        this.master = master;
        this.store = store;
        this.catalog = groups.catalog();
        this.offsets = groups.offsets();
        this.activity = groups.activity();
        this.holds = holds;
    }

    void add(Candidate candidate) throws IOException, InterruptedException {
        turn.add(candidate);
        looks += 1 + holds.readersOf(candidate.queue).size();
        if (looks >= LOOKS_PER_TURN) {
            flush();
        }
    }

    void flush() throws IOException, InterruptedException {
        List<Candidate> page =
                turn.stream().sorted(Comparator.comparingLong(Candidate::queue)).toList();
        // Most rounds of a stuck group move nothing, and need no fsync.
        if (!page.isEmpty() && master.read(() -> !decide(page).isEmpty())) {
            master.write(BYTES_PER_LOOK * looks + 2 * LogRecord.HEADER_BYTES, () -> append(decide(page)));
        }
        for (Candidate candidate : page) {
            if (store.reader().startOffset(candidate.queue) < candidate.dueOffset) {
                heldBack.put(candidate.queue, candidate.dueOffset);
            }
        }
        turn.clear();
        looks = 0;
    }

    /** Log thread. A retention that has changed since the survey began, or a group that has gone back, counts. */
    private SortedMap<Long, Long> decide(List<Candidate> page) {
        SortedMap<Long, Long> starts = new TreeMap<>();
        for (Candidate candidate : page) {
            long start =
                    Math.max(candidate.forcedOffset, Math.min(candidate.dueOffset, holds.firstNeeded(candidate.queue)));
            // The start never passes an open transaction, which would otherwise commit without its first messages.
            start = Math.min(start, isolation.firstOpenOffset(candidate.queue));
            if (start > store.reader().startOffset(candidate.queue)
                    && candidate.limits.equals(catalog.view().limits(QueueId.topicId(candidate.queue)))) {
                starts.put(candidate.queue, start);
            }
        }
        return starts;
    }

    private boolean append(SortedMap<Long, Long> starts) {
        Chunks records = new Chunks();
        NextOffsetsRecord record = new NextOffsetsRecord(StoreRecord.START_OFFSETS, records);
        Map<Long, Long> missed = new HashMap<>();
        starts.forEach((queue, start) -> {
            record.accept(queue, start);
            for (GroupListing.Group group : holds.readersOf(queue)) {
                long offset = offsets.offset(group.id(), queue);
                if (offset != GroupOffsets.NONE && offset < start) {
                    missed.merge(
                            group.id(), start - Math.max(offset, store.reader().startOffset(queue)), Long::sum);
                }
            }
        });
        record.finish();
        if (!missed.isEmpty()) {
            records.accept(GroupActivity.record(missed.keySet().stream()
                    .map(activity::of)
                    .map(group -> new GroupActivity.Activity(
                            group.groupId(),
                            group.generation(),
                            group.idleSince(),
                            group.missed() + requireNonNull(missed.get(group.groupId()))))
                    .toList()));
        }
        if (!starts.isEmpty()) {
            store.append(records.toList().toArray(ByteBuffer[]::new));
        }
        return true;
    }

    /** Release 1 dropped segments and logged no starts, without which what it expired could not be told from a loss. */
    static void logInherited(Leadership master, Store store) throws IOException, InterruptedException {
        for (List<Long> page : store.queues()
                .boxed()
                .gather(Gatherers.windowFixed(LOOKS_PER_TURN))
                .toList()) {
            Chunks records = new Chunks();
            NextOffsetsRecord record = new NextOffsetsRecord(StoreRecord.START_OFFSETS, records);
            for (long queue : page) {
                record.accept(queue, store.reader().offsetAtCold(queue, 0));
            }
            record.finish();
            master.write(
                    BYTES_PER_LOOK * page.size(),
                    () -> store.append(records.toList().toArray(ByteBuffer[]::new)));
        }
    }
}

package io.keelmq.broker.core.group;

import io.keelmq.broker.core.group.GroupRecords.QueueProgress;
import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.lookup.OffsetSpec;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.LogHistory;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RedriveTopic;
import io.keelmq.store.Store;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Carries out groups' claims and commits. Every answer waits for its entry to commit, so a failover undoes none. */
public record GroupCoordinator(
        Store store,
        LogWriter writer,
        GroupOffsets offsets,
        GroupActivity activity,
        OverdueMessages overdue,
        OpenTransactions transactions,
        Catalog catalog,
        ReplicaState replica,
        OffsetLookup lookup) {
    /** A queue's part of a queues record, and of the start, attempts and released records beside it. */
    private static final int BYTES_PER_QUEUE = 36 + GroupRecords.ATTEMPT_BYTES;

    private static final int FIXED_BYTES = 256;

    /** Takes queues for the holder of a token. Those with no offset get the start's committed. */
    public CompletableFuture<StartOffsets> claim(long groupId, long token, List<Long> queues, OffsetSpec start) {
        List<QueueProgress> wanted = queues.stream()
                .map(queue -> new QueueProgress(queue, token, GroupOffsets.NONE))
                .toList();
        CompletableFuture<StartOffsets> claimed = writer.write(bytes(queues), () -> {
            requireNoPendingOffsets(groupId, queues);
            List<Long> abandoned = queues.stream()
                    .filter(queue -> hasNewerLevel() && offsets.isHeld(groupId, queue))
                    .toList();
            GroupOffsets.Change change = decide(groupId, wanted, false);
            if (start instanceof OffsetSpec.Latest latest) {
                fixLatest(groupId, change.accepted(), latest);
            }
            StartOffsets found =
                    new StartOffsets(offsets, groupId, queues, append(groupId, change, List.of()), epoch());
            found.abandoned = abandoned;

            return found;
        });
        return claimed.thenCompose(found -> found.lookUp(lookup, start))
                .thenCompose(found -> commitStart(groupId, token, found));
    }

    /** Answers with the queues that were fenced. Offsets go back only in a reset. */
    public CompletableFuture<Set<Long>> commit(
            long groupId,
            List<OffsetCommit> commits,
            CommitKind kind,
            List<HandlerAttempts> attempts,
            List<LogHistory.Origin> origins) {
        CompletableFuture<Supplier<CompletableFuture<Set<Long>>>> written = writer.write(bytes(commits), () -> {
            LogHistory history = replica.history();
            if (commits.stream().anyMatch(commit -> history.mayBeCut(commit.epoch()))) {
                // The lookup may wait for the disk, so the commit is written a second time, and checked afresh.
                CompletableFuture<List<OffsetCommit>> limited = limitToHistory(commits, history, origins);
                return () -> limited.thenCompose(safe -> commit(groupId, safe, kind, attempts, origins));
            }
            List<QueueProgress> wanted = new ArrayList<>();
            for (OffsetCommit commit : commits) {
                // An offset past the end would skip messages yet to come.
                long offset = Math.min(commit.offset(), store.reader().endOffset(commit.queue()));
                long token = kind == CommitKind.SKIP ? ownersToken(groupId, commit.queue()) : commit.token();
                wanted.add(new QueueProgress(commit.queue(), token, offset));
            }
            GroupOffsets.Change change = decide(groupId, wanted, kind == CommitKind.RESET);
            Set<Long> fenced = append(groupId, change, notes(groupId, change.accepted(), kind, attempts));
            return () -> CompletableFuture.completedFuture(fenced);
        });
        return written.thenCompose(Supplier::get);
    }

    /** Where a claim with this start would begin. It changes nothing. */
    public CompletableFuture<StartOffsets> committed(long groupId, List<Long> queues, OffsetSpec start) {
        return writer.read(() -> {
                    StartOffsets found = new StartOffsets(offsets, groupId, queues, Set.of(), epoch());
                    found.missed = activity.of(groupId).missed();
                    return found;
                })
                .thenCompose(found -> found.lookUp(lookup, start));
    }

    /** A page of the group's offsets in the topics that it reads itself, from a queue on. */
    public CompletableFuture<List<QueueProgress>> offsetsFrom(long groupId, long firstQueue) {
        return writer.read(() -> offsets.offsetsFrom(groupId, firstQueue)
                .filter(queue -> !(catalog.view().name(QueueId.topicId(queue.queueId())) instanceof String topic
                        && topic.startsWith(RedriveTopic.PREFIX)))
                .limit(Limits.MAX_QUEUES_PER_REQUEST)
                .toList());
    }

    public CompletableFuture<?> forget(long groupId) {
        return writer.write(FIXED_BYTES, () -> store.append(GroupRecords.deleted(groupId)));
    }

    public CompletableFuture<?> forgetTopics(long groupId, List<Integer> topicIds) {
        return writer.write(bytes(topicIds), () -> {
            writer.requireFormatLevel(GroupRecords.NEWER_LEVEL);
            return store.append(GroupRecords.dropped(groupId, topicIds));
        });
    }

    /** Marks letters in the group's dead-letter queue as redriven or discarded. */
    public CompletableFuture<?> settle(long groupId, long queue, List<SettledLetters.Range> letters) {
        // A group that has settled nothing stands at the earliest letter that retention has left.
        return committed(groupId, List.of(queue), new OffsetSpec.Earliest())
                .thenCompose(start -> writer.write(bytes(start.settled) + bytes(letters), () -> {
                    writer.requireFormatLevel(GroupRecords.NEWER_LEVEL);
                    long end = store.reader().endOffset(queue);
                    SettledLetters settled = new SettledLetters(
                                    Math.max(start.offsets.getFirst(), offsets.offset(groupId, queue)),
                                    offsets.settled(groupId, queue))
                            .with(letters.stream()
                                    .map(range -> new SettledLetters.Range(range.start(), Math.min(range.end(), end)))
                                    .toList());
                    QueueProgress progress = new QueueProgress(queue, ownersToken(groupId, queue), settled.offset());
                    return append(
                            groupId,
                            decide(groupId, List.of(progress), false),
                            List.of(GroupRecords.settled(groupId, queue, settled.ranges())));
                }));
    }

    /** Within a write: throws while a transaction may yet move the group on in one of the queues. */
    public void requireNoPendingOffsets(long groupId, List<Long> queues) {
        Set<Long> pending = transactions
                .pendingOffsets()
                .filter(offset -> offset.classicGroup().isEmpty() && offset.groupId() == groupId)
                .map(PendingOffset::queue)
                .collect(Collectors.toSet());
        if (!pending.isEmpty() && queues.stream().anyMatch(pending::contains)) {
            throw ProblemException.retriable(
                    ProblemCode.TRANSACTION_BUSY,
                    "an open transaction has consumed from the queue; see 'keelmq transaction list'");
        }
    }

    /** The records that go with a commit's offsets, in a log that can hold them. */
    private List<ByteBuffer> notes(
            long groupId, List<QueueProgress> accepted, CommitKind kind, List<HandlerAttempts> attempts) {
        List<ByteBuffer> records = new ArrayList<>();
        if (hasNewerLevel() && !attempts.isEmpty()) {
            Map<Long, Long> committed = new HashMap<>();
            accepted.forEach(queue -> committed.put(queue.queueId(), queue.offset()));
            records.add(GroupRecords.attempts(
                    groupId,
                    attempts.stream()
                            .filter(tried -> committed.getOrDefault(tried.queue(), GroupOffsets.NONE) == tried.offset())
                            .filter(tried -> tried.offset() != offsets.offset(groupId, tried.queue())
                                    || tried.follows(offsets.attempts(groupId, tried.queue())))
                            .toList()));
        }
        if (hasNewerLevel() && (kind == CommitKind.RELEASE || kind == CommitKind.RESET)) {
            records.add(GroupRecords.released(
                    groupId, accepted.stream().map(QueueProgress::queueId).toList()));
        }
        return records;
    }

    private long ownersToken(long groupId, long queue) {
        return Math.max(0, offsets.token(groupId, queue));
    }

    private boolean hasNewerLevel() {
        return store.formatLevel() >= GroupRecords.NEWER_LEVEL;
    }

    /** A start that was looked up again at the next claim would move with retention, and hide the gap. */
    private CompletableFuture<StartOffsets> commitStart(long groupId, long token, StartOffsets claimed) {
        List<OffsetCommit> starts = claimed.found(token);
        if (starts.isEmpty()) {
            return CompletableFuture.completedFuture(claimed);
        }
        return commit(groupId, starts, CommitKind.PROGRESS, List.of(), List.of())
                .thenApply(_ -> claimed)
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                        ColdPool.causeOf(failure) instanceof ProblemException refusal
                                ? ProblemException.uncertain(refusal.code(), refusal.getMessage())
                                : failure));
    }

    /** One position serves a topic's every queue, so one that is claimed late misses nothing. */
    private void fixLatest(long groupId, List<QueueProgress> taken, OffsetSpec.Latest latest) {
        int[] newTopics = taken.stream()
                .mapToInt(queue -> QueueId.topicId(queue.queueId()))
                .distinct()
                .filter(topicId -> offsets.startPosition(groupId, topicId) == GroupOffsets.NONE)
                .toArray();
        if (newTopics.length > 0) {
            store.append(GroupRecords.start(groupId, newTopics, lookup.latestPosition(latest)));
        }
    }

    /**
     * Where an election has cut committed messages, new ones take their offsets, and a commit of the old ones would
     * skip the new. So each offset is held to what its history shares with this log.
     */
    public CompletableFuture<List<OffsetCommit>> limitToHistory(
            List<OffsetCommit> commits, LogHistory history, List<LogHistory.Origin> origins) {
        int epoch = epoch();
        List<Long> queues = commits.stream().map(OffsetCommit::queue).toList();
        List<Long> sharedEnds = commits.stream()
                .map(commit -> history.sharedEnd(commit.epoch(), origins))
                .toList();
        return ColdPool.orUnknownOutcome(lookup.offsetsAt(queues, sharedEnds)).thenApply(ends -> {
            List<OffsetCommit> limited = new ArrayList<>();
            for (OffsetCommit asked : commits) {
                long offset = Math.min(asked.offset(), ends.get(limited.size()));
                boolean cut = history.mayBeCut(asked.epoch());
                limited.add(cut ? new OffsetCommit(asked.queue(), offset, asked.token(), epoch) : asked);
            }
            return limited;
        });
    }

    /** Leaves out deleted topics: a record for one would bring back state that nothing removes. */
    private GroupOffsets.Change decide(long groupId, List<QueueProgress> wanted, boolean mayGoBack) {
        GroupOffsets.Change change = offsets.decide(groupId, wanted, mayGoBack);
        change.accepted().removeIf(queue -> catalog.view().isDeleted(QueueId.topicId(queue.queueId())));
        return change;
    }

    /** Returns the fenced queues. */
    private Set<Long> append(long groupId, GroupOffsets.Change change, List<ByteBuffer> notes) {
        if (!change.accepted().isEmpty()) {
            store.append(Stream.concat(Stream.of(GroupRecords.queues(groupId, change.accepted())), notes.stream())
                    .toArray(ByteBuffer[]::new));
        }
        return change.fenced();
    }

    private int epoch() {
        return store.reader().lastEpoch();
    }

    private static int bytes(List<?> queues) {
        return FIXED_BYTES + BYTES_PER_QUEUE * queues.size();
    }
}

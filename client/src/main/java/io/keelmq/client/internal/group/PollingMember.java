package io.keelmq.client.internal.group;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.KeelException;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.RebalanceListener;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.MessageIterator;
import io.keelmq.client.internal.read.PollingSource;
import io.keelmq.client.internal.read.QueueBuffer;
import io.keelmq.client.internal.read.TransactionalProgress;
import io.keelmq.proto.data.Request;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A {@link PollingConsumer}. The event loop posts changes to the assignment, and the polling thread acts on them
 * between turns, when the caller has finished with all that it was given.
 */
final class PollingMember extends PollingSource implements PollingConsumer, QueueProcessor {
    private record Notice(boolean assigned, List<OwnedQueue> queues) {}

    final Member member;

    private final Cluster cluster;
    private final GroupConfig config;
    private final RebalanceListener listener;
    private final Queue<Notice> notices = new ConcurrentLinkedQueue<>();
    /** Queues that the listener has yet to hear of. Whichever thread removes one decides what becomes of it. */
    private final Set<OwnedQueue> unannounced = ConcurrentHashMap.newKeySet();
    /** Queues whose position has moved since they were committed. */
    private final Set<OwnedQueue> uncommitted = ConcurrentHashMap.newKeySet();
    /** Queues from which a transaction has consumed, and has ended since they were last looked at. */
    private final Set<OwnedQueue> transacted = ConcurrentHashMap.newKeySet();

    /** Keeps the listener to one thread at a time, when another closes. */
    private final ReentrantLock noticeLock = new ReentrantLock();

    /** The queues of redriven letters, which the caller sees only as their origins. */
    private final Map<OwnedQueue, PolledRedrives> hidden = new ConcurrentHashMap<>();

    private volatile @Nullable KeelException expulsion;

    /** A transaction has aborted, and only some of the queues have gone back since. */
    private volatile boolean abortPending;

    PollingMember(Cluster cluster, GroupConfig config, RebalanceListener listener) {
        super(cluster, config.reading());
        this.cluster = cluster;
        this.config = config;
        this.listener = listener;
        member = new Member(cluster, config, fetcher, this);
    }

    @Override
    public void commit() {
        List<OwnedQueue> queues = List.copyOf(uncommitted);
        // A transaction stands for all before the messages that it names, and an abort has the whole poll come again.
        boolean anyAborted = abortPending
                || transacted.stream()
                        .anyMatch(queue -> queue.transactions().standing().hasAborted());
        List<OwnedQueue> finished = queues.stream()
                .filter(queue -> !anyAborted && !queue.awaitsTransaction())
                .toList();
        finished.forEach(queue -> queue.markDone(queue.position(), queue.epoch()));
        commitDone(queues);
        finished.forEach(uncommitted::remove);
        hidden.forEach((queue, letters) ->
                letters.forgetBefore(Math.min(queue.position(), queue.done().offset())));
    }

    @Override
    public void commit(Map<TopicQueue, Long> offsets) {
        Map<OwnedQueue, Long> checked = new HashMap<>();
        offsets.forEach((queue, offset) -> {
            if (offset < 0) {
                throw new IllegalArgumentException("the offset for " + queue + " is " + offset + "; give at least 0");
            }
            OwnedQueue owned = OwnedQueue.of(queue(queue));
            checked.put(owned, offset);
            OwnedQueue twin = owned.twin;
            PolledRedrives letters = twin == null ? null : hidden.get(twin);
            long covered = letters == null ? PolledRedrives.NONE : letters.cover(offset);
            if (twin != null && covered != PolledRedrives.NONE) {
                checked.put(twin, covered);
            }
        });
        // Nothing is known of an offset that has not been polled yet.
        checked.forEach((queue, offset) -> queue.markDone(offset, offset <= queue.position() ? queue.epoch() : 0));
        commitDone(checked.keySet());
        checked.keySet().forEach(this::commitFilteredTail);
    }

    @Override
    public Set<TopicQueue> assignment() {
        return Collections.unmodifiableSet(new HashSet<>(reading.keySet()));
    }

    @Override
    public void close() {
        // A second caller waits for the first, since the client stops its event loops as soon as this returns.
        noticeLock.lock();
        try {
            if (stopPolling()) {
                leave();
            }
        } finally {
            noticeLock.unlock();
        }
    }

    @Override
    public void assigned(List<OwnedQueue> queues) {
        for (OwnedQueue queue : queues) {
            fetcher.buffer().hold(queue, true);
            unannounced.add(queue);
            queue.onTransactionEnd = transacted::add;
            if (queue.redrives == null) {
                // Until the next poll, the name still stands for a deleted topic's queue that the caller may be working
                // on.
                reading.putIfAbsent(queue.name(), queue);
            } else {
                hidden.put(queue, new PolledRedrives());
            }
        }
        post(new Notice(true, queues));
    }

    @Override
    public void revoked(List<OwnedQueue> queues) {
        // Nobody has read those that are unannounced, so they need not wait for a poll.
        Map<Boolean, List<OwnedQueue>> unread = queues.stream().collect(Collectors.partitioningBy(unannounced::remove));
        letGo(unread.getOrDefault(true, List.of()));
        post(new Notice(false, unread.getOrDefault(false, List.of())));
    }

    @Override
    public void abandoned(List<OwnedQueue> queues) {
        queues.forEach(queue -> queue.lost = true);
    }

    @Override
    public void expelled(KeelException cause) {
        expulsion = cause;
        wake();
    }

    @Override
    protected void beforeTurns() {
        if (!notices.isEmpty()) {
            actOnNotices();
        }

        if (abortPending || !transacted.isEmpty()) {
            afterTransactions();
        }
        KeelException cause = expulsion;
        if (cause != null) {
            throw cause;
        }
    }

    @Override
    protected @Nullable ReceivedMessage admit(MessageIterator from, ReceivedMessage message) {
        OwnedQueue queue = OwnedQueue.of(from.queue());
        if (!from.isFor(config.group(), message)) {
            return null;
        }
        ReceivedMessage shown = queue.shown(message);
        queue.returnedUpTo = message.offset() + 1;
        PolledRedrives letters = queue.redrives == null ? null : hidden.get(queue);
        if (letters != null) {
            letters.add(
                    shown.offset(), message.offset(), requireNonNull(queue.twin).position());
        }
        return shown;
    }

    @Override
    public long consumed(TopicRoute topic, int queue) {
        return polled(topic, queue, ASK_MASTER);
    }

    @Override
    public Request.Builder committedOffsets(List<Long> queueIds) {
        return member.offsets.fetchCommitted(queueIds);
    }

    @Override
    protected void moved(QueueBuffer queue) {
        uncommitted.add(OwnedQueue.of(queue));
        commitFilteredTail(OwnedQueue.of(queue));
    }

    @Override
    protected void sought(QueueBuffer queue) {
        OwnedQueue owned = OwnedQueue.of(queue);
        owned.returnedUpTo = queue.position();
        owned.soughtTo = queue.position();
        uncommitted.add(owned);
        forgetLettersFrom(owned, queue.position());
        TransactionalProgress transactions = owned.transactions;
        if (transactions != null) {
            // One that is still open is bound to abort.
            TransactionalProgress.Standing before = transactions.reset();
            if (before.hasAborted() || before.uncommittedFrom() != TransactionalProgress.NONE) {
                abortPending = true;
            }
        }
        // The caller cannot name the redriven letters that it has polled, and may be seeking to have that poll again.
        OwnedQueue letters = owned.twin;
        if (letters != null && hidden.containsKey(letters)) {
            noteCommitted(letters);
            if (letters.position() > letters.done().offset()) {
                seek(letters, letters.done().offset());
            }
        }
    }

    @Override
    protected void truncated(QueueBuffer queue, long offset, int epoch) {
        OwnedQueue.of(queue).truncated(offset, epoch);
        forgetLettersFrom(OwnedQueue.of(queue), offset);
    }

    /** A gap may name a queue of redriven letters, and the caller must be able to seek past it. */
    @Override
    protected QueueBuffer queue(TopicQueue name) {
        if (!reading.containsKey(name)) {
            for (OwnedQueue letters : hidden.keySet()) {
                if (letters.name().equals(name)) {
                    return letters;
                }
            }
        }
        return super.queue(name);
    }

    /** A commit is to cover these letters only once they have been polled again. */
    private void forgetLettersFrom(OwnedQueue queue, long offset) {
        PolledRedrives letters = hidden.get(queue);
        if (letters != null) {
            letters.forgetFrom(offset);
            letters.forgetBefore(queue.done().offset());
        }
    }

    /** After an abort every queue goes back to what is committed, since the caller may have dropped the rest of its poll. */
    private void afterTransactions() {
        for (OwnedQueue queue : List.copyOf(transacted)) {
            transacted.remove(queue);
            TransactionalProgress.Standing standing = noteCommitted(queue);
            abortPending |= standing.hasAborted();
            if (!holds(queue)) {
                continue;
            }
            if (standing.hasAborted() || standing.committedTo() > queue.position()) {
                seek(queue, Math.min(Math.max(queue.done().offset(), queue.soughtTo), standing.uncommittedFrom()));
            } else {
                commitFilteredTail(queue);
            }
        }
        for (OwnedQueue queue : abortPending ? List.copyOf(uncommitted) : List.<OwnedQueue>of()) {
            if (holds(queue) && queue.returnedUpTo > Math.max(queue.done().offset(), queue.soughtTo)) {
                seek(queue, Math.max(queue.done().offset(), queue.soughtTo));
            }
        }
        abortPending = false;
    }

    /** Counts as done what transactions have consumed from the queue, and returns how they stand. */
    private static TransactionalProgress.Standing noteCommitted(OwnedQueue queue) {
        TransactionalProgress.Standing standing = queue.transactions().standing();
        if (standing.committedTo() > queue.done().offset()) {
            queue.markDone(standing.committedTo(), queue.epoch());
        }
        return standing;
    }

    /** True for a revoked queue too, until the caller has had its last chance to commit. */
    private boolean holds(OwnedQueue queue) {
        return queue.equals(reading.get(queue.name())) || hidden.containsKey(queue);
    }

    /**
     * A caller who commits the offsets of its messages never commits the markers, or what the tag filter passed over, after them. Yet other
     * members wait for that, if it lies before an expansion's fence.
     */
    private void commitFilteredTail(OwnedQueue queue) {
        long done = queue.done().offset();
        if (done >= queue.returnedUpTo && queue.position() > done) {
            queue.markDone(queue.position(), queue.epoch());
            member.offsets.moved(queue);
        }
    }

    private void leave() {
        AtomicReference<CompletableFuture<Void>> left = new AtomicReference<>(new CompletableFuture<>());
        // A thread is often closing because it was interrupted, and should still leave the group in good order.
        boolean interrupted = Thread.interrupted();
        try {
            fetcher.run(() -> left.set(member.leave()));
            try {
                actOnNotices();
            } finally {
                member.drained(reading.values().stream().map(OwnedQueue::of).toList());
                member.drained(List.copyOf(hidden.keySet()));
                left.get().join();
            }
        } finally {
            reading.clear();
            cluster.release(this);
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private void commitDone(Collection<OwnedQueue> queues) {
        if (!queues.isEmpty()) {
            fetcher.await(() -> member.offsets.commit(queues, cluster.requestTimeout()));
        }
    }

    private void post(Notice notice) {
        if (!notice.queues().isEmpty()) {
            notices.add(notice);
            wake();
        }
    }

    private void actOnNotices() {
        noticeLock.lock();
        try {
            for (Notice notice = notices.poll(); notice != null; notice = notices.poll()) {
                if (notice.assigned()) {
                    announce(
                            notice.queues().stream().filter(unannounced::remove).toList());
                } else {
                    giveUp(notice.queues());
                }
            }
        } finally {
            noticeLock.unlock();
        }
    }

    private void announce(List<OwnedQueue> queues) {
        queues.stream().filter(queue -> queue.redrives == null).forEach(queue -> reading.put(queue.name(), queue));
        try {
            tell(listener::onAssigned, queues);
        } finally {
            queues.forEach(queue -> fetcher.buffer().hold(queue, false));
        }
    }

    private void giveUp(List<OwnedQueue> queues) {
        Map<Boolean, List<OwnedQueue>> lost = queues.stream().collect(Collectors.partitioningBy(queue -> queue.lost));
        try {
            tell(listener::onLost, lost.getOrDefault(true, List.of()));
            tell(listener::onRevoked, lost.getOrDefault(false, List.of()));
        } finally {
            letGo(queues);
        }
    }

    private void letGo(List<OwnedQueue> queues) {
        for (OwnedQueue queue : queues) {
            reading.remove(queue.name(), queue);
            hidden.remove(queue);
            uncommitted.remove(queue);
        }
        member.drained(queues);
    }

    private static void tell(Consumer<Set<TopicQueue>> callback, List<OwnedQueue> queues) {
        Set<TopicQueue> shown = queues.stream()
                .filter(queue -> queue.redrives == null)
                .map(QueueBuffer::name)
                .collect(Collectors.toSet());
        if (!shown.isEmpty()) {
            callback.accept(Collections.unmodifiableSet(shown));
        }
    }
}

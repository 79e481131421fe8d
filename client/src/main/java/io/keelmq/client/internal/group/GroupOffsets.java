package io.keelmq.client.internal.group;

import io.keelmq.client.Start;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.client.internal.read.Fetcher;
import io.keelmq.client.internal.read.QueuePages;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.data.Attempt;
import io.keelmq.proto.data.Claim;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.data.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A member's claims and commits at the shards' masters. It belongs to the event loop. */
@SuppressWarnings("FutureReturnValueIgnored")
final class GroupOffsets {
    private static final Logger LOG = LoggerFactory.getLogger(GroupOffsets.class);

    private static final Duration IDLE_RELEASE_TIME = Duration.ofSeconds(1);

    private record ClaimKind(long token, StartPoint start) {}

    private final Fetcher fetcher;
    private final MembershipStream membership;
    private final GroupConfig config;
    private final Duration timeout;
    private final Consumer<List<OwnedQueue>> onFenced;
    /** Queues that have moved since their last commit, each once. Any thread adds to it. */
    private final Queue<OwnedQueue> moved = new ConcurrentLinkedQueue<>();
    /** One background commit a shard at a time, so that a shard that is down neither piles them up nor holds others. */
    private final Set<String> committingShards = new HashSet<>();

    GroupOffsets(
            Fetcher fetcher,
            MembershipStream membership,
            GroupConfig config,
            Duration timeout,
            Consumer<List<OwnedQueue>> onFenced) {
        this.fetcher = fetcher;
        this.membership = membership;
        this.config = config;
        this.timeout = timeout;
        this.onFenced = onFenced;
    }

    /** The queues, as lists that can each be claimed at once. */
    static List<List<OwnedQueue>> claimPages(List<OwnedQueue> queues) {
        return queues.stream()
                .collect(Collectors.groupingBy(queue -> new ClaimKind(queue.token, queue.start)))
                .values()
                .stream()
                .flatMap(alike -> QueuePages.byShard(alike).stream())
                .toList();
    }

    /** Fences the queues' earlier owners, and sets where each starts and, if the member has an end, stops. */
    CompletableFuture<Void> claim(List<OwnedQueue> page, StartPoint start) {
        OwnedQueue first = page.get(0);
        Claim.Builder claim = Claim.newBuilder()
                .setGroupId(membership.groupId())
                .setToken(first.token)
                .setStart(start);
        page.forEach(queue -> claim.addQueues(queue.id()));
        return ask(page, "claim queues", Request.newBuilder().setClaim(claim), timeout)
                .thenCompose(offsets -> {
                    Map<Long, Attempt> attempts = new HashMap<>();
                    offsets.getAttemptsList().forEach(attempt -> attempts.put(attempt.getQueue(), attempt));
                    Set<Long> abandoned = new HashSet<>(offsets.getAbandonedQueuesList());
                    for (int i = 0; i < page.size(); i++) {
                        OwnedQueue queue = page.get(i);
                        queue.groupId = claim.getGroupId();
                        queue.startAt(offsets.getOffsets(i), offsets.getEpoch());
                        queue.markDone(queue.position(), queue.epoch());
                        queue.committed = queue.done();
                        queue.attempts.resume(
                                attempts.get(queue.id()), abandoned.contains(queue.id()), System.nanoTime());
                        queue.returnedUpTo = queue.position();
                    }
                    Start end = config.reading().end();
                    return end == null
                            ? CompletableFuture.<Void>completedFuture(null)
                            : fetcher.offsets().findEnds(page, end);
                });
    }

    /** Commits how far each queue is done, unless that is known to be committed. */
    CompletableFuture<Void> commit(Collection<OwnedQueue> queues, Duration within) {
        List<OwnedQueue> due = queues.stream().filter(GroupOffsets::isDue).toList();
        return CompletableFuture.allOf(QueuePages.byShard(due).stream()
                .map(page -> commitPage(page, false, within))
                .toArray(CompletableFuture[]::new));
    }

    /** The last commit of some queues of one shard, which tells their next owner that this one did not crash. */
    CompletableFuture<Void> release(List<OwnedQueue> page, Duration within) {
        List<OwnedQueue> owned = page.stream().filter(queue -> !queue.lost).toList();
        // After a call that hung, the next owner should log its calls as after a crash.
        boolean drained = owned.stream().noneMatch(queue -> queue.abandoned);
        if (owned.stream().anyMatch(GroupOffsets::isDue)) {
            return commitPage(owned, drained, within);
        }
        // Without it the next owner merely logs its first calls, which is not worth waiting out an outage.
        return owned.isEmpty() || !drained
                ? CompletableFuture.completedFuture(null)
                : commitPage(owned, true, IDLE_RELEASE_TIME).exceptionally(unreachable -> null);
    }

    /** Asks where the group stands, in any of its queues. */
    Request.Builder fetchCommitted(List<Long> queueIds) {
        return Request.newBuilder()
                .setFetchCommitted(FetchCommitted.newBuilder()
                        .setGroupId(membership.groupId())
                        .addAllQueues(queueIds));
    }

    private static boolean isDue(OwnedQueue queue) {
        return !queue.lost && !queue.done().equals(queue.committed);
    }

    /** From any thread: has the queue included in the next {@link #commitMoved}. */
    void moved(OwnedQueue queue) {
        if (!queue.awaitsCommit.get() && queue.awaitsCommit.compareAndSet(false, true)) {
            moved.add(queue);
        }
    }

    void commitMoved() {
        OwnerThread.check(fetcher.loop());
        Map<String, List<OwnedQueue>> byShard = new HashMap<>();
        for (OwnedQueue queue = moved.poll(); queue != null; queue = moved.poll()) {
            if (queue.state != OwnedQueue.State.GONE) {
                byShard.computeIfAbsent(queue.shard(), shard -> new ArrayList<>())
                        .add(queue);
            }
        }
        byShard.forEach((shard, queues) -> {
            if (!committingShards.add(shard)) {
                moved.addAll(queues);
                return;
            }
            // Before their offsets are read, so that a later move lists its queue again.
            queues.forEach(queue -> queue.awaitsCommit.set(false));
            commit(queues, timeout).whenComplete((done, failure) -> {
                committingShards.remove(shard);
                if (failure != null) {
                    LOG.warn("Will commit again later: {}", Failures.of(failure).getMessage());
                    queues.forEach(this::moved);
                }
            });
        });
    }

    private CompletableFuture<Void> commitPage(List<OwnedQueue> page, boolean release, Duration within) {
        List<OwnedQueue.Progress> sent = new ArrayList<>();
        Commit.Builder commit = Commit.newBuilder()
                .setGroupId(membership.groupId())
                .setRelease(release)
                .addAllOrigins(fetcher.origins(page.get(0).shard()));
        for (OwnedQueue queue : page) {
            OwnedQueue.Progress done = queue.done();
            sent.add(done);
            if (done.attempt() != null) {
                commit.addAttempts(done.attempt());
            }
            commit.addQueues(queue.id())
                    .addOffsets(done.offset())
                    .addEpochs(done.epoch())
                    .addTokens(queue.token);
        }
        return ask(page, "commit offsets", Request.newBuilder().setCommit(commit), within)
                .thenRun(() -> {
                    for (int i = 0; i < page.size(); i++) {
                        page.get(i).committed = sent.get(i);
                    }
                });
    }

    private CompletableFuture<Offsets> ask(
            List<OwnedQueue> page, String action, Request.Builder request, Duration within) {
        return fetcher.offsets()
                .ask(page.get(0).shard(), action + " for group '" + config.group() + "'", request, within)
                .thenApply(offsets -> {
                    if (offsets.getFencedQueuesCount() > 0) {
                        Set<Long> fenced = new HashSet<>(offsets.getFencedQueuesList());
                        onFenced.accept(page.stream()
                                .filter(queue -> fenced.contains(queue.id()))
                                .toList());
                    }
                    return offsets;
                });
    }
}

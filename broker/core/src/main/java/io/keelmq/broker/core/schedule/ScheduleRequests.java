package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.timer.Change;
import io.keelmq.broker.core.timer.Decision;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerId;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;

/**
 * Users' requests about pending messages. Each waits until all that was appended before it is committed, and is then
 * carried out on the scheduler's thread. The connections' budgets bound how many there are.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class ScheduleRequests {
    private static final int MAX_PAGE = 250;
    private static final long MAX_PAGE_READ_BYTES = 1 << 20;
    private static final int CHANGES_PER_ENTRY = 128;

    /** A page of a topic's messages, from a time and a position on. Those that are too young are left out. */
    public record Query(
            int topicId, boolean prepared, long fromMillis, long fromPosition, long minAgeMillis, int max) {}

    public record Listed(long position, TimerRecord message) {}

    public record Page(List<Listed> messages, boolean more, long total) {}

    private record Asked<Q, A>(Q request, CompletableFuture<A> answer) {}

    private final LogWriter writer;
    private final Timers timers;
    private final ShardClock clock;
    private final TimerReader reader;
    private final ColdPool pool;
    private final Runnable wake;
    private final Queue<Asked<Change, Change.Answer>> changes = new ConcurrentLinkedQueue<>();
    private final Queue<Asked<Query, Page>> queries = new ConcurrentLinkedQueue<>();

    // Owned by the scheduler's thread: those that the index was brought up to date for.
    private final List<Asked<Change, Change.Answer>> takenChanges = new ArrayList<>();
    private final List<Asked<Query, Page>> takenQueries = new ArrayList<>();

    ScheduleRequests(
            LogWriter writer, Timers timers, ShardClock clock, TimerReader reader, ColdPool pool, Runnable wake) {
        this.writer = writer;
        this.timers = timers;
        this.clock = clock;
        this.reader = reader;
        this.pool = pool;
        this.wake = wake;
    }

    /** Any thread. It is answered once the outcome is on every in-sync replica's disk. */
    public CompletableFuture<Change.Answer> change(Change change) {
        return ask(changes, change, change.answer(null));
    }

    /** Any thread. */
    public CompletableFuture<Page> list(Query query) {
        return ask(queries, query, new Page(List.of(), false, 0));
    }

    private <Q, A> CompletableFuture<A> ask(Queue<Asked<Q, A>> queue, Q request, A ifNoTimers) {
        return writer.read(() -> timers.lastEntry() >= 0).thenCompose(hasTimers -> {
            if (!hasTimers) {
                return CompletableFuture.completedFuture(ifNoTimers);
            }
            CompletableFuture<A> answer = new CompletableFuture<>();
            queue.add(new Asked<>(request, answer));
            wake.run();
            return answer;
        });
    }

    /** Call it before the index catches up, and {@link #serve} after. */
    void take() {
        while (takenChanges.size() < CHANGES_PER_ENTRY && !changes.isEmpty()) {
            takenChanges.add(changes.remove());
        }
        while (!queries.isEmpty()) {
            takenQueries.add(queries.remove());
        }
    }

    /** Appends at most one entry, and returns whether there were changes to make. */
    boolean serve(TimerIndex index, DecisionLog log) throws IOException, InterruptedException {
        takenQueries.forEach(asked -> list(index, asked));
        takenQueries.clear();
        if (takenChanges.isEmpty()) {
            return false;
        }
        long now = clock.nowMillis();
        Set<TimerId> seen = new HashSet<>();
        List<Asked<Change, Change.Answer>> deciding = new ArrayList<>();
        List<Decision> decisions = new ArrayList<>();
        List<Map.Entry<Asked<Change, Change.Answer>, Change.Answer>> answers = new ArrayList<>();
        long bytes = 0;
        for (Asked<Change, Change.Answer> asked : takenChanges) {
            TimerId id = asked.request.timerId();
            TimerIndex.Standing standing = index.find(id, now);
            if (!(standing instanceof TimerIndex.Pending(Timer timer))) {
                answers.add(Map.entry(asked, asked.request.answer(standing)));
            } else if (seen.add(id)
                    && (decisions.isEmpty()
                            || (bytes + timer.length() <= log.entryBytes()
                                    && asked.request.writesMessage()
                                            == deciding.getFirst().request.writesMessage()))) {
                bytes += timer.length();
                TimerRecord record = reader.read(List.of(timer)).get(timer);
                decisions.add(record == null ? log.giveUp(timer) : asked.request.decide(timer, record, now));
                deciding.add(asked);
            }
        }
        BitSet appended = new BitSet();
        try {
            if (!decisions.isEmpty()) {
                appended =
                        log.append(decisions, index, deciding.getFirst().request.writesMessage());
            }
        } catch (IOException e) {
            // Only this entry's requests fail, since a disk that is too full for a commit still takes a cancellation.
            deciding.forEach(asked -> asked.answer.completeExceptionally(interrupted(e)));
            takenChanges.removeAll(deciding);
        }
        appended.stream()
                .filter(i -> decisions.get(i).message() != null)
                .forEach(i -> answers.add(Map.entry(deciding.get(i), Change.Answer.DONE)));
        answers.forEach(answer -> takenChanges.remove(answer.getKey()));
        CompletableFuture<Boolean> durable = log.onDisk();
        answers.forEach(answer -> forward(
                durable.thenApply(_ -> answer.getValue()), answer.getKey().answer, ScheduleRequests::interrupted));
        return true;
    }

    private void list(TimerIndex index, Asked<Query, Page> asked) {
        Query query = asked.request;
        long total = index.count(query.topicId, query.prepared);
        int max = Math.min(query.max, MAX_PAGE);
        long floor = index.floorMillis(query.prepared);
        long to = query.minAgeMillis == 0 ? Long.MAX_VALUE : clock.dueMillis() - query.minAgeMillis;
        if (total == 0 || max == 0) {
            asked.answer.complete(new Page(List.of(), false, total));
            return;
        }
        CompletableFuture<Page> page = pool.submit(() -> {
            List<Timer> found = index.ofTopic(
                    query.topicId,
                    query.prepared,
                    Math.max(floor, query.fromMillis),
                    query.fromMillis < floor ? 0 : query.fromPosition,
                    to,
                    max + 1);
            List<Timer> shown = TimerReader.upTo(MAX_PAGE_READ_BYTES, found.subList(0, Math.min(max, found.size())));
            Map<Timer, TimerRecord> records = reader.read(shown);
            List<Listed> listed = new ArrayList<>();
            for (Timer timer : shown) {
                if (records.get(timer) instanceof TimerRecord record) {
                    listed.add(new Listed(timer.position(), record));
                }
            }
            return new Page(listed, !listed.isEmpty() && found.size() > shown.size(), total);
        });
        forward(
                page,
                asked.answer,
                failure -> ProblemException.retriable(
                        ProblemCode.UNAVAILABLE, "cannot list the pending messages just now: " + failure.getMessage()));
    }

    /** Fails every request that has been taken. */
    void refuse(ProblemException problem) {
        takenChanges.forEach(asked -> asked.answer.completeExceptionally(problem));
        takenQueries.forEach(asked -> asked.answer.completeExceptionally(problem));
        takenChanges.clear();
        takenQueries.clear();
        if (!changes.isEmpty()) {
            wake.run();
        }
    }

    static ProblemException interrupted(Throwable failure) {
        return ProblemException.uncertain(
                ProblemCode.UNAVAILABLE, "the scheduler could not finish the request: " + failure.getMessage());
    }

    private static <T> void forward(
            CompletableFuture<T> from, CompletableFuture<T> to, Function<Throwable, ProblemException> asProblem) {
        from.handle((result, failure) -> failure == null
                ? to.complete(result)
                : to.completeExceptionally(asProblem.apply(ColdPool.causeOf(failure))));
    }
}

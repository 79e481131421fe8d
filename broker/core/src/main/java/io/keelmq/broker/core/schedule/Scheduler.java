package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.archive.Archiver;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.retention.RetentionService;
import io.keelmq.broker.core.retention.Survey;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.store.Store;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The thread that owns the timer index. As master it takes steps: users' requests, the messages that are due, and then
 * retention. Each step appends at most one entry and waits for its commit, and the index reads that before the next.
 */
public final class Scheduler implements AutoCloseable {
    public static final Setting<Integer> MAX_RATE = Setting.integer(
                    "schedule.max-rate",
                    "25000",
                    "The scheduled messages a second that a master delivers when more are due; a large one counts once for each 4KiB.")
            .between("1", "10000000");

    private static final Duration SLAVE_PAUSE = Duration.ofMillis(100);
    private static final Duration UNUSED_PAUSE = Duration.ofSeconds(1);

    /** The parts of the core that a scheduler works with. */
    public record Parts(
            Store store,
            LogThread logThread,
            LogWriter writer,
            ReplicaState replica,
            Catalog catalog,
            ColdPool pool,
            RetentionService retention,
            Archiver archiver) {}

    /** What lasts for one epoch as master. */
    private record Term(DecisionLog log, Delivery delivery, TimerRetention retention) {}

    public final ScheduleRequests requests;

    private final Parts core;
    private final Timers timers;
    private final ShardClock clock;
    private final int maxRate;
    private final TimerReader reader;
    private final TimerFollower follower;
    private final ScheduleMetrics metrics;
    private final Routine routine = new Routine("keelmq-scheduler", "deliver scheduled messages", this::round);
    private @Nullable Term term;

    public Scheduler(Parts core, Timers timers, ShardClock clock, int maxRate, MeterRegistry registry) {
        this.core = core;
        this.timers = timers;
        this.clock = clock;
        this.maxRate = maxRate;
        reader = new TimerReader(core.store.reader());
        follower = new TimerFollower(core.store, timers, clock, core.logThread);
        metrics = new ScheduleMetrics(registry, clock);
        requests = new ScheduleRequests(core.writer, timers, clock, reader, core.pool, routine::wake);
        core.replica.onRoleChange(routine::wake);
        timers.onEntry(() -> {
            if (core.replica.isMaster()) {
                routine.wake();
            }
        });
    }

    public void start() {
        follower.start();
        routine.startInForeground();
    }

    @Override
    public void close() {
        routine.close();
        follower.close();
    }

    private Duration round() throws IOException, InterruptedException {
        clock.check();
        requests.take();
        try {
            // The epoch is read before the index catches up. A master's log is not cut while its epoch lasts, so the
            // index is then of that epoch's history.
            Leadership master = Leadership.current(core.writer, core.replica);
            TimerIndex index = follower.catchUp();
            if (master != null && index != null && core.catalog.view().version() > 0) {
                metrics.measure(index);
                return lead(termOf(master), index);
            }
            term = null;
            metrics.measure(null);
            requests.refuse(ProblemException.uncertain(
                    ProblemCode.NOT_MASTER, "this broker does not serve as its shard's master just now"));
            return timers.lastEntry() < 0 ? UNUSED_PAUSE : SLAVE_PAUSE;
        } catch (IOException | RuntimeException e) {
            requests.refuse(ScheduleRequests.interrupted(e));
            throw e;
        }
    }

    private Duration lead(Term current, TimerIndex first) throws IOException, InterruptedException {
        Leadership master = current.log.master();
        boolean served = requests.serve(first, current.log);
        TimerIndex index = follower.catchUp();
        if (index == null) {
            return Duration.ZERO;
        }
        // Retention comes before delivery, which fails on a full disk until retention has made room.
        long unneeded = core.retention.survey() instanceof Survey survey && survey.epoch() == master.epoch()
                ? survey.neededFrom()
                : 0;
        Duration untilRetention =
                Duration.ofNanos(current.retention.step(index, unneeded, core.archiver.purgedBefore()));
        index = follower.catchUp();
        if (index == null) {
            return Duration.ZERO;
        }
        Duration untilDue;
        try {
            untilDue = current.delivery.step(index);
        } catch (IOException e) {
            if (!core.store.isDiskFull()) {
                throw e;
            }
            // The pause after a failure would slow retention, which is what makes room.
            return served ? Duration.ZERO : Collections.min(List.of(untilRetention, UNUSED_PAUSE));
        }
        if (served || untilDue.isZero()) {
            return Duration.ZERO;
        }
        if (timers.lastEntry() >= index.position()) {
            // New timers have yet to be committed, and one may be due at once.
            master.read(() -> true);
            return Duration.ZERO;
        }
        return untilDue.compareTo(untilRetention) < 0 ? untilDue : untilRetention;
    }

    private Term termOf(Leadership master) {
        if (term == null || !term.log.master().equals(master)) {
            DecisionLog log = new DecisionLog(master, core.store, core.catalog, timers, metrics);
            term = new Term(
                    log,
                    new Delivery(log, core.catalog, clock, new ReadAhead(reader, core.pool), maxRate),
                    new TimerRetention(log, core.catalog, reader, core.pool));
        }
        return term;
    }
}

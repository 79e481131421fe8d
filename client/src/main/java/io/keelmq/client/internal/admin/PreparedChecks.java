package io.keelmq.client.internal.admin;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.KeelException;
import io.keelmq.client.PendingMessage;
import io.keelmq.client.PreparedResolver;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.data.ChangeScheduled;
import io.keelmq.proto.data.ListScheduled;
import io.keelmq.proto.wire.Names;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A thread that fetches a topic's overdue prepared messages from the masters, and puts each to a resolver. */
final class PreparedChecks implements PreparedResolver.Registration {
    private static final Logger LOG = LoggerFactory.getLogger(PreparedChecks.class);
    private static final long LEAST_PAUSE_MILLIS = 100;
    private static final long LONGEST_PAUSE_MILLIS = 5_000;

    private final Cluster cluster;
    private final ClusterSchedules schedules;
    private final String topic;
    private final long afterMillis;
    private final PreparedResolver resolver;
    private final CountDownLatch closed = new CountDownLatch(1);

    private PreparedChecks(
            Cluster cluster, ClusterSchedules schedules, String topic, Duration after, PreparedResolver resolver) {
        this.cluster = cluster;
        this.schedules = schedules;
        this.topic = Names.topic(topic);
        this.afterMillis = Schedule.millis(after);
        this.resolver = requireNonNull(resolver, "resolver");
    }

    static PreparedChecks start(
            Cluster cluster, ClusterSchedules schedules, String topic, Duration after, PreparedResolver resolver) {
        PreparedChecks checks = cluster.adopt(new PreparedChecks(cluster, schedules, topic, after, resolver));
        Thread thread = new Thread(checks::run, "keelmq-resolver-" + topic);
        thread.setDaemon(true);
        thread.start();
        return checks;
    }

    @Override
    public void close() {
        closed.countDown();
        cluster.release(this);
    }

    private void run() {
        long pauseMillis = Math.max(LEAST_PAUSE_MILLIS, Math.min(afterMillis / 2, LONGEST_PAUSE_MILLIS));
        try {
            do {
                guarded(() -> {
                    TopicRoute route = cluster.topic(topic);
                    schedules.shardsOf(route).forEach(shard -> guarded(() -> check(route, shard)));
                });
            } while (!closed.await(pauseMillis, TimeUnit.MILLISECONDS));
        } catch (InterruptedException e) {
            LOG.warn("Interrupted, so the prepared messages of topic '{}' are resolved no longer", topic);
        }
    }

    private void check(TopicRoute route, String shard) {
        if (cluster.routes().master(shard) != null) {
            ListScheduled.Builder overdue = ListScheduled.newBuilder()
                    .setPrepared(true)
                    .setMinAgeMillis(afterMillis)
                    .setMax(Integer.MAX_VALUE);
            schedules.scan(route, shard, overdue, message -> ask(route, shard, message));
        }
    }

    private boolean ask(TopicRoute route, String shard, PendingMessage message) {
        if (closed.getCount() == 0) {
            return false;
        }
        String id = requireNonNull(message.id());
        PreparedResolver.Decision decision;
        try {
            decision = requireNonNull(resolver.resolve(id, message), "the resolver's decision");
        } catch (Throwable e) {
            LOG.warn("The resolver failed on {} of topic '{}', and will be asked again", Names.quote(id), topic, e);
            return true;
        }
        ScheduleOutcome outcome = switch (decision) {
            case COMMIT -> schedules.decide(route, shard, id, ChangeScheduled.Kind.COMMIT);
            case ROLL_BACK -> schedules.decide(route, shard, id, ChangeScheduled.Kind.ROLL_BACK);
            case NOT_YET -> ScheduleOutcome.DONE;
        };
        if (outcome != ScheduleOutcome.DONE) {
            LOG.error(
                    "The resolver chose {} for {} of topic '{}', which is {}",
                    decision,
                    Names.quote(id),
                    topic,
                    outcome);
        }
        return true;
    }

    private void guarded(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            if (closed.getCount() > 0) {
                LOG.warn(
                        "Cannot resolve the prepared messages of topic '{}', and will try again: {}",
                        topic,
                        e instanceof KeelException ? e.getMessage() : e.toString());
            }
        }
    }
}

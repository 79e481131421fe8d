package io.keelmq.client.internal.read;

import io.keelmq.client.ReplicaPolicy;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.Subscribe.Mode;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides which broker of a shard serves each queue. It has no thread, socket or clock.
 *
 * <p>The brokers measure lag: the master stops a queue that is past the threshold before reading any of it, and a slave
 * stops one that is within half of it. That gives hysteresis in bytes. A queue that keeps crossing both lines is also
 * made to stay on its slave for a doubling time, which costs the master nothing and bounds the rate of switches.
 */
final class ReplicaChooser {
    /** A queue that lags again this soon after leaving a slave is flapping. */
    static final long CALM_NANOS = TimeUnit.SECONDS.toNanos(10);

    static final long FIRST_STAY_NANOS = TimeUnit.SECONDS.toNanos(1);
    static final long LONGEST_STAY_NANOS = TimeUnit.SECONDS.toNanos(16);
    /** How long a broker stands in for the one that should serve. */
    static final long STAND_IN_NANOS = TimeUnit.SECONDS.toNanos(10);

    static final long PROBE_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long FIRST_SHUN_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final long LONGEST_SHUN_NANOS = TimeUnit.SECONDS.toNanos(160);

    /**
     * Where and how to subscribe.
     *
     * @param reviewAfterNanos when to {@link #review} and choose again; 0 for never
     * @param probe whether the broker is only asked if the offset exists, and none of its messages may be taken
     */
    record Choice(String broker, Mode mode, long reviewAfterNanos, boolean probe) {
        Choice(String broker, Mode mode, long reviewAfterNanos) {
            this(broker, mode, reviewAfterNanos, false);
        }
    }

    /** What has lately happened to one queue. */
    static final class History {
        /** The slaves that hold the queue's next batch, while it lags. */
        private @Nullable List<String> holders;

        private List<String> refusedBy = List.of();
        private boolean hasLeftSlave;
        private long leftSlaveAtNanos;
        private long stayNanos;
        private boolean mustStay;
    }

    private record Shun(long untilNanos, long lengthNanos) {}

    private final ReplicaPolicy policy;
    private final long seed;
    private final Map<String, Shun> shunned = new HashMap<>();
    private String master = "";
    /** Those that are online, best first. */
    private List<String> slaves = List.of();

    /** Choosers with different seeds spread over the slaves. One keeps to one slave, which can then read in log order. */
    ReplicaChooser(ReplicaPolicy policy, long seed) {
        this.policy = policy;
        this.seed = seed;
    }

    void routeChanged(ShardRoute route) {
        master = route.getMaster();
        slaves = route.getBrokersList().stream()
                .filter(broker -> broker.getOnline() && !broker.getName().equals(master))
                .sorted(Comparator.comparing(BrokerRoute::getDamaged)
                        .thenComparing(broker -> !broker.getReadOnly())
                        .thenComparingLong(this::rank))
                .map(BrokerRoute::getName)
                .toList();
        // A slave that comes back online starts with a clean record.
        shunned.keySet().retainAll(slaves);
    }

    /** Null if no broker can serve the queue now. */
    @Nullable
    Choice choose(History queue, long nowNanos) {
        boolean masterMayServe = !master.isEmpty() && !queue.refusedBy.contains(master);
        return switch (policy) {
            case MASTER_ONLY -> masterMayServe ? new Choice(master, Mode.MASTER_ONLY, 0) : null;
            case SLAVE_ONLY -> chooseSlave(queue, masterMayServe, nowNanos);
            case AUTOMATIC -> chooseByLag(queue, masterMayServe, nowNanos);
        };
    }

    void lagging(History queue, List<String> holders, long nowNanos) {
        queue.holders = holders;
        queue.mustStay = queue.hasLeftSlave && nowNanos - queue.leftSlaveAtNanos < CALM_NANOS;
        queue.stayNanos =
                queue.mustStay ? Math.min(LONGEST_STAY_NANOS, Math.max(FIRST_STAY_NANOS, 2 * queue.stayNanos)) : 0;
    }

    void caughtUp(History queue, long nowNanos) {
        startOver(queue);
        queue.hasLeftSlave = true;
        queue.leftSlaveAtNanos = nowNanos;
    }

    /** The broker does not hold the queue's next batch, or holds a damaged copy. */
    void refused(History queue, String broker) {
        queue.refusedBy =
                Stream.concat(queue.refusedBy.stream(), Stream.of(broker)).toList();
    }

    /** The broker is dead, frozen or out of this client's reach, whatever the routes say. */
    void unreachable(String broker, long nowNanos) {
        if (slaves.contains(broker)) {
            Shun last = shunned.get(broker);
            boolean again = last != null && nowNanos - last.untilNanos() < LONGEST_SHUN_NANOS;
            long length =
                    last != null && again ? Math.min(LONGEST_SHUN_NANOS, 2 * last.lengthNanos()) : FIRST_SHUN_NANOS;
            shunned.put(broker, new Shun(nowNanos + length, length));
        }
    }

    /** A choice's time is up: a stay on a slave ends, or the usual broker gets another chance. */
    void review(History queue) {
        if (queue.mustStay) {
            queue.mustStay = false;
        } else {
            startOver(queue);
        }
    }

    /** A queue that lagged still does at an earlier offset, so it need not ask the master. */
    void movedBack(History queue) {
        queue.refusedBy = List.of();
        queue.mustStay = false;
    }

    /** Forgets what was learnt about the queue's next batch. */
    void startOver(History queue) {
        queue.holders = null;
        queue.refusedBy = List.of();
        queue.mustStay = false;
    }

    private @Nullable Choice chooseByLag(History queue, boolean masterMayServe, long nowNanos) {
        List<String> holders = queue.holders;
        if (holders != null) {
            String holder = best(slave -> holders.contains(slave) && isWorthAsking(slave, queue, nowNanos));
            if (holder != null) {
                return queue.mustStay
                        ? new Choice(holder, Mode.SLAVE_ONLY, queue.stayNanos)
                        : new Choice(holder, Mode.CATCH_UP, 0);
            }
        }
        if (masterMayServe) {
            return holders == null
                    ? new Choice(master, Mode.LIVE, 0)
                    : new Choice(master, Mode.MASTER_ONLY, STAND_IN_NANOS);
        }
        String standIn = master.isEmpty() ? null : best(slave -> isWorthAsking(slave, queue, nowNanos));
        return standIn == null ? null : new Choice(standIn, Mode.SLAVE_ONLY, STAND_IN_NANOS);
    }

    private @Nullable Choice chooseSlave(History queue, boolean masterMayServe, long nowNanos) {
        String slave = best(name -> isWorthAsking(name, queue, nowNanos));
        if (slave == null) {
            slave = best(name -> !queue.refusedBy.contains(name));
        }
        if (slave != null) {
            return new Choice(slave, Mode.SLAVE_ONLY, 0);
        }
        // Only the master may say that an offset has expired or was cut.
        return masterMayServe && !queue.refusedBy.isEmpty()
                ? new Choice(master, Mode.MASTER_ONLY, PROBE_NANOS, true)
                : null;
    }

    private boolean isWorthAsking(String slave, History queue, long nowNanos) {
        Shun shun = shunned.get(slave);
        return !queue.refusedBy.contains(slave) && (shun == null || nowNanos - shun.untilNanos() >= 0);
    }

    private @Nullable String best(Predicate<String> eligible) {
        for (String slave : slaves) {
            if (eligible.test(slave)) {
                return slave;
            }
        }
        return null;
    }

    private long rank(BrokerRoute broker) {
        return new SplittableRandom(seed + broker.getName().hashCode()).nextLong();
    }
}

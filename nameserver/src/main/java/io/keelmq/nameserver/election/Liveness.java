package io.keelmq.nameserver.election;

import io.keelmq.proto.shard.LogReport;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.ShardState;
import java.util.HashMap;
import java.util.Map;

/**
 * What this nameserver has lately heard from a shard's brokers. It is never stored, and a wrong guess costs an election
 * but no data.
 *
 * <p>A broker is <em>online</em> while it is attached and heard from. It is <em>lost</em> only once its deadline has
 * passed, so in between it is neither elected nor replaced.
 */
final class Liveness {
    static final long TIMEOUT_MILLIS = 3_000;
    /** A closed stream nearly always means a dead process. A live one has this long to attach again. */
    static final long REATTACH_MILLIS = 500;
    /** A longer gap between ticks means that the nameserver itself stood still, which is no broker's fault. */
    private static final long LONGEST_TICK_MILLIS = 500;

    private static final class Presence {
        long deadline;
        long onlineSince;
        boolean attached;
        boolean hungUp;
        boolean leaving;
        LogReport log = LogReport.getDefaultInstance();
    }

    private final Map<String, Presence> brokers = new HashMap<>();
    private long lastTickMillis;
    /** The time for which this nameserver has been running. */
    private long now;

    Liveness(long nowMillis) {
        lastTickMillis = nowMillis;
    }

    void tick(long nowMillis) {
        now += Math.clamp(nowMillis - lastTickMillis, 0, LONGEST_TICK_MILLIS);
        lastTickMillis = nowMillis;
    }

    /** Gives a broker a full timeout to be heard from. */
    void expect(String name) {
        presence(name).deadline = now + TIMEOUT_MILLIS;
        presence(name).hungUp = false;
    }

    void heard(String name, LogReport log) {
        Presence presence = presence(name);
        if (!isOnline(name)) {
            presence.onlineSince = now;
        }
        presence.attached = true;
        presence.log = log;
        expect(name);
    }

    void detached(String name) {
        Presence presence = presence(name);
        presence.attached = false;
        presence.hungUp = true;
        presence.deadline = Math.min(presence.deadline, now + REATTACH_MILLIS);
    }

    /** A master whose stream has closed is not waited for once an in-sync slave has failed to connect to it too. */
    void giveUpIfUnreachable(ShardState shard) {
        Presence presence = brokers.get(shard.getMaster().getName());
        if (presence != null
                && presence.hungUp
                && shard.getInSyncList().stream()
                        .map(Member::getName)
                        .anyMatch(name -> isOnline(name) && log(name).getUnreachableEpoch() == shard.getEpoch())) {
            presence.deadline = Math.min(presence.deadline, now);
        }
    }

    void leaving(String name) {
        presence(name).leaving = true;
    }

    void forget(String name) {
        brokers.remove(name);
    }

    boolean isOnline(String name) {
        Presence presence = brokers.get(name);
        return presence != null && presence.attached && now < presence.deadline;
    }

    /** Online for a whole timeout, so its last report is neither a dead process's nor one that was held up. */
    boolean isSettled(String name) {
        return isOnline(name) && now - presence(name).onlineSince >= TIMEOUT_MILLIS;
    }

    boolean isAnyOnline() {
        return brokers.keySet().stream().anyMatch(this::isOnline);
    }

    boolean isLost(String name) {
        Presence presence = brokers.get(name);
        return presence == null || now >= presence.deadline;
    }

    boolean isLeaving(String name) {
        Presence presence = brokers.get(name);
        return presence != null && presence.leaving;
    }

    LogReport log(String name) {
        Presence presence = brokers.get(name);
        return presence == null ? LogReport.getDefaultInstance() : presence.log;
    }

    private Presence presence(String name) {
        return brokers.computeIfAbsent(name, _ -> new Presence());
    }
}

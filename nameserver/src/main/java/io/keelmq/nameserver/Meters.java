package io.keelmq.nameserver;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.function.ToIntFunction;

/** The nameserver's meters. The state thread publishes a snapshot on each tick, so a scrape touches no state. */
final class Meters {
    record Snapshot(int term, int topics, int brokersOnline, int shardsWithoutMaster, int groupMembers) {
        static final Snapshot STANDBY = new Snapshot(0, 0, 0, 0, 0);
    }

    private final MeterRegistry registry;
    private final Counter elections;
    private volatile Snapshot snapshot = Snapshot.STANDBY;

    Meters(MeterRegistry registry) {
        this.registry = registry;
        elections = Counter.builder("keelmq.nameserver.elections")
                .description("Masters that this nameserver has elected")
                .register(registry);
        gauge("active", "1 on the active nameserver, 0 on a standby", now -> Integer.signum(now.term()));
        gauge("term", "The active nameserver's term", Snapshot::term);
        gauge("topics", "Topics in the catalog", Snapshot::topics);
        gauge("brokers.online", "Brokers that are sending heartbeats", Snapshot::brokersOnline);
        gauge("shards.without.master", "Shards that have no master", Snapshot::shardsWithoutMaster);
        gauge("group.members", "Members of all consumer groups", Snapshot::groupMembers);
    }

    void publish(Snapshot now) {
        snapshot = now;
    }

    void countElection() {
        elections.increment();
    }

    private void gauge(String name, String description, ToIntFunction<Snapshot> value) {
        Gauge.builder("keelmq.nameserver." + name, () -> value.applyAsInt(snapshot))
                .description(description)
                .register(registry);
    }
}

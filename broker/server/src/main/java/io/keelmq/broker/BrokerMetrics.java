package io.keelmq.broker;

import io.keelmq.broker.role.Standing;
import io.keelmq.store.Store;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.function.Supplier;

/** The meters of the store and the role, which are read when scraped and cost nothing in between. */
final class BrokerMetrics {
    private final MeterRegistry registry;

    private BrokerMetrics(MeterRegistry registry) {
        this.registry = registry;
    }

    static void register(MeterRegistry registry, Store store, Standing standing) {
        BrokerMetrics add = new BrokerMetrics(registry);
        add.gauge("master", "1 while this broker serves as its shard's master.", () -> standing.isServing() ? 1 : 0);
        add.gauge("epoch", "The shard's epoch, which grows with each election.", standing::epoch);
        add.gauge("log.start.bytes", "The position of the oldest retained entry.", store::startPosition);
        add.gauge("log.commit.bytes", "The end of what consumers may see.", store::commitPosition);
        add.gauge("log.flushed.bytes", "The end of what is fsynced here.", store::flushedPosition);
        add.gauge("log.end.bytes", "The end of the log.", store::endPosition);
        add.gauge("log.damaged", "1 while this replica's log has known damage.", () -> store.isDamaged() ? 1 : 0);
        add.gauge(
                "log.locked.bytes",
                "The log's bytes that are locked in memory.",
                () -> store.stats().lockedBytes());
        add.gauge("log.segments", "CommitLog files.", () -> store.stats().segments());
        add.gauge(
                "queues", "Queues that have had a message.", () -> store.stats().queues());
        add.gauge(
                "disk.free.bytes",
                "Room on the data directory's disk.",
                () -> store.stats().freeDiskBytes());
        add.gauge(
                "disk.full",
                "1 while sends are refused for lack of room.",
                () -> store.stats().diskFull() ? 1 : 0);
        FunctionCounter.builder(
                        "keelmq.log.flushes", store, s -> (double) s.stats().flushes())
                .description("Fsyncs of the log.")
                .register(registry);
        FunctionCounter.builder("keelmq.index.cold.bytes", store, s ->
                        (double) s.stats().coldIndexBytes())
                .description("Bytes read from index files that are not mapped.")
                .register(registry);
    }

    private void gauge(String name, String description, Supplier<Number> value) {
        Gauge.builder("keelmq." + name, value).description(description).register(registry);
    }
}

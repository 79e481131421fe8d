package io.keelmq.client.internal.cluster;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;

/** The only class that calls Micrometer. It is loaded only when the user gives a registry. */
public final class MicrometerMeters implements Meters {
    private static final String PREFIX = "keelmq.client.";

    private final MeterRegistry registry;

    private MicrometerMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    public static Meters of(MeterRegistry registry) {
        return new MicrometerMeters(registry);
    }

    @Override
    public LongConsumer counter(String name, String... tags) {
        Counter counter = registry.counter(PREFIX + name, tags);
        return amount -> counter.increment((double) amount);
    }

    @Override
    public LongConsumer timer(String name, String... tags) {
        Timer timer = registry.timer(PREFIX + name, tags);
        return nanos -> timer.record(nanos, TimeUnit.NANOSECONDS);
    }
}

package io.keelmq.client.internal.cluster;

import java.util.function.LongConsumer;

/** Where metrics go. It names no Micrometer type, so that Micrometer need not be on the class path. */
public interface Meters {
    Meters NONE = new Meters() {
        @Override
        public LongConsumer counter(String name, String... tags) {
            return amount -> {};
        }

        @Override
        public LongConsumer timer(String name, String... tags) {
            return nanos -> {};
        }
    };

    /** Takes amounts to add. The name follows {@code keelmq.client.}, and tags alternate keys and values. */
    LongConsumer counter(String name, String... tags);

    /** Takes durations in nanoseconds. */
    LongConsumer timer(String name, String... tags);
}

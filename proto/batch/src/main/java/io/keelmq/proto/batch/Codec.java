package io.keelmq.proto.batch;

import org.jspecify.annotations.Nullable;

/** How a batch's messages are compressed, with the numbers that Kafka gives them. */
public enum Codec {
    NONE(0),
    GZIP(1),
    SNAPPY(2),
    LZ4(3),
    ZSTD(4);

    /** In the order of their numbers. */
    private static final Codec[] ALL = values();

    final int id;

    Codec(int id) {
        this.id = id;
    }

    static @Nullable Codec withId(int id) {
        return id >= 0 && id < ALL.length ? ALL[id] : null;
    }
}

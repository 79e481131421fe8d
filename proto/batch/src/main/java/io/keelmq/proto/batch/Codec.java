package io.keelmq.proto.batch;

import org.jspecify.annotations.Nullable;

/** How a batch's messages are compressed, with the numbers that Kafka gives them. */
public enum Codec {
    NONE(0),
    LZ4(3),
    ZSTD(4);

    final int id;

    Codec(int id) {
        this.id = id;
    }

    static @Nullable Codec withId(int id) {
        return id == NONE.id ? NONE : id == LZ4.id ? LZ4 : id == ZSTD.id ? ZSTD : null;
    }
}

package io.keelmq.client.internal.produce;

import io.keelmq.client.Compression;
import io.keelmq.client.Durability;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Send;
import java.time.Duration;

/** A producer's settings, as its builder documents them. */
public record ProducerConfig(Durability durability, Compression compression, long bufferBytes, Duration sendTimeout) {
    Send.Durability wireDurability() {
        return switch (durability) {
            case MEMORY -> Send.Durability.MEMORY;
            case SAFE -> Send.Durability.SAFE;
            case DISK -> Send.Durability.DISK;
        };
    }

    Codec codec() {
        return switch (compression) {
            case NONE -> Codec.NONE;
            case LZ4 -> Codec.LZ4;
            case ZSTD -> Codec.ZSTD;
        };
    }
}

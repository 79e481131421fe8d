package io.keelmq.client.internal.produce;

import io.keelmq.client.Compression;
import io.keelmq.client.Durability;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Send;
import java.time.Duration;

/** A producer's settings, as its builder documents them. Only the SDK's own producers may write its markers. */
public record ProducerConfig(
        Durability durability, Compression compression, long bufferBytes, Duration sendTimeout, boolean writesMarkers) {
    /** For the SDK's own sends, which are dead letters and their copies. */
    public static ProducerConfig forDeadLetters(Duration sendTimeout) {
        return new ProducerConfig(Durability.DISK, Compression.NONE, 32 << 20, sendTimeout, true);
    }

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
            case GZIP -> Codec.GZIP;
            case SNAPPY -> Codec.SNAPPY;
        };
    }
}

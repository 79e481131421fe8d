package io.keelmq.it.kafka.protocol;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.internal.MemoryRecords;

/**
 * Random frames for every API and version. Most are well formed, with fields from a few telling values, so that they get past the
 * parser and meet each other's topics, groups and producers. The rest have bytes changed.
 */
final class FuzzedRequests {
    private static final List<String> TEXTS = List.of(
            "a",
            "a",
            "a",
            "b",
            "b",
            "",
            "consumer",
            "dlq.a",
            "../x",
            "\0",
            "é".repeat(300),
            "retention.ms",
            "cleanup.policy",
            "compact",
            "1");
    private static final long[] NUMBERS = {
        0,
        0,
        0,
        0,
        1,
        1,
        1,
        -1,
        -1,
        2,
        2,
        3,
        -2,
        -3,
        6_000,
        Short.MAX_VALUE,
        Integer.MAX_VALUE,
        Integer.MIN_VALUE,
        Long.MAX_VALUE,
        Long.MIN_VALUE
    };

    /** Not those of the login, which end the connection, but one in which the broker has no part. */
    private static final List<ApiKeys> APIS = Stream.of(ApiKeys.values())
            .filter(api -> api.hasValidVersion()
                    && (api.id <= 22
                            || Set.of(23, 26, 29, 30, 31, 32, 33, 35, 37, 42, 44, 47, 60, 61, 65, 66)
                                    .contains((int) api.id))
                    && api != ApiKeys.SASL_HANDSHAKE)
            .toList();

    private final Random random;

    FuzzedRequests(Random random) {
        this.random = random;
    }

    byte[] next() {
        ApiKeys api = random.nextInt(4) == 0 ? oneOf(List.of(ApiKeys.PRODUCE, ApiKeys.FETCH)) : oneOf(APIS);
        short version = (short) random.nextInt(api.oldestVersion(), api.latestVersion() + 1);
        Struct body = struct(api.messageType.requestSchemas()[version]);
        ByteBuffer frame = ByteBuffer.allocate(15 + body.sizeOf())
                .putInt(0)
                .putShort(api.id)
                .putShort(version)
                .putInt(1)
                .putShort((short) -1);
        body.writeTo(api.requestHeaderVersion(version) >= 2 ? frame.put((byte) 0) : frame);
        byte[] bytes =
                Arrays.copyOf(frame.putInt(0, frame.position() - Integer.BYTES).array(), frame.position());
        return random.nextInt(5) == 0 ? spoil(bytes, Integer.BYTES) : bytes;
    }

    private Struct struct(Schema schema) {
        Struct struct = new Struct(schema);
        for (BoundField field : schema.fields()) {
            // These would only make the test wait, or fill the nameserver with millions of queues.
            boolean small = Set.of("max_wait_ms", "rebalance_timeout_ms", "num_partitions", "count")
                    .contains(field.def.name);
            struct.set(
                    field,
                    small
                            ? (Object) random.nextInt(-1, 4)
                            : field.def.name.equals("acks")
                                    ? (Object) oneOf(List.of((short) 1, (short) -1, (short) 2))
                                    : value(field.def.type));
        }
        return struct;
    }

    private Object value(Type type) {
        long number = NUMBERS[random.nextInt(NUMBERS.length)];
        if (type.isNullable() && random.nextInt(5) == 0) {
            return null;
        } else if (type instanceof Schema schema) {
            return struct(schema);
        } else if (type instanceof TaggedFields) {
            return new TreeMap<Integer, Object>();
        } else if (type.isArray()) {
            return Stream.generate(() -> value(type.arrayElementType().orElseThrow()))
                    .limit(oneOf(List.of(0, 1, 1, 1, 2, 3)))
                    .toArray();
        }
        return switch (type.toString().replaceAll("COMPACT_|NULLABLE_", "")) {
            case "BOOLEAN" -> random.nextBoolean();
            case "INT8" -> (byte) number;
            case "INT16" -> (short) number;
            case "INT32" -> (int) number;
            case "INT64" -> number;
            case "UUID" -> new Uuid(0, number);
            case "STRING" -> oneOf(TEXTS);
            case "BYTES" -> ByteBuffer.wrap(spoil(new byte[random.nextInt(1, 20)], 0));
            default -> records();
        };
    }

    /** A batch whose bytes are changed gets a checksum to match, so that its messages are read. */
    private MemoryRecords records() {
        Compression codec = Compression.of(oneOf(List.of("none", "gzip", "snappy", "lz4", "zstd")))
                .build();
        ByteBuffer sound = Clients.batch(
                        codec, random.nextInt(3), random.nextInt(2), random.nextInt(4), oneOf(TEXTS), oneOf(TEXTS))
                .buffer();
        byte[] bytes = new byte[sound.remaining()];
        sound.get(bytes);
        if (random.nextBoolean()) {
            CRC32C crc = new CRC32C();
            crc.update(spoil(bytes, 21), 21, bytes.length - 21);
            ByteBuffer.wrap(bytes).putInt(17, (int) crc.getValue());
        }
        return MemoryRecords.readableRecords(ByteBuffer.wrap(bytes));
    }

    private byte[] spoil(byte[] bytes, int from) {
        for (int left = random.nextInt(1, 4); left > 0; left--) {
            bytes[random.nextInt(from, bytes.length)] =
                    (byte) (random.nextBoolean() ? random.nextInt() : oneOf(List.of(0, 1, 0x7f, 0xff)));
        }
        return bytes;
    }

    private <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}

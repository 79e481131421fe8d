package io.keelmq.proto.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;

/** A message for tests, with its bytes in hexadecimal so that it compares by value. */
record Sample(long timestamp, String key, String tag, Map<String, String> headers, String body) {
    private static final HexFormat HEX = HexFormat.of();
    private static final List<String> WORDS = List.of("paid", "shipped", "größe", "注文", "🚢", "a");

    static List<Sample> randomBatch(Random random) {
        int count = 1 + random.nextInt(random.nextBoolean() ? 3 : 200);
        return Stream.generate(() -> random(random)).limit(count).toList();
    }

    static ByteBuffer write(List<Sample> samples, Codec codec) {
        BatchWriter writer = new BatchWriter();
        writer.begin(QueueId.of(7, 3));
        samples.forEach(sample -> sample.appendTo(writer));
        return writer.finish(codec);
    }

    static List<Sample> read(ByteBuffer record) {
        List<Sample> samples = new ArrayList<>();
        BatchReader reader = new BatchReader();
        reader.open(record, 0);
        while (reader.next()) {
            assertThat(reader.offset()).isEqualTo(BatchRecord.baseOffset(record, 0) + samples.size());
            Map<String, String> headers = new LinkedHashMap<>();
            reader.headers().forEach((name, value) -> headers.put(name, hex(value)));
            samples.add(
                    new Sample(reader.timestampMillis(), hex(reader.key()), reader.tag(), headers, hex(reader.body())));
        }
        return samples;
    }

    static String hex(byte[] bytes) {
        return bytes == null ? null : HEX.formatHex(bytes);
    }

    static byte[] bytes(String hex) {
        return hex == null ? null : HEX.parseHex(hex);
    }

    void appendTo(BatchWriter writer) {
        writer.append(timestamp, bytes(key), tag, headerBytes(), bytes(body));
    }

    Map<String, byte[]> headerBytes() {
        Map<String, byte[]> raw = new LinkedHashMap<>();
        headers.forEach((name, value) -> raw.put(name, bytes(value)));
        return raw;
    }

    Header[] kafkaHeaders() {
        List<Header> all = new ArrayList<>();
        if (tag != null) {
            all.add(new RecordHeader(Tags.HEADER, tag.getBytes(UTF_8)));
        }
        headerBytes().forEach((name, value) -> all.add(new RecordHeader(name, value)));
        return all.toArray(Header[]::new);
    }

    private static Sample random(Random random) {
        Map<String, String> headers = new LinkedHashMap<>();
        for (int i = random.nextInt(4); i > 0; i--) {
            headers.put(word(random), content(random, 20));
        }
        return new Sample(
                random.nextLong(1L << 42),
                random.nextBoolean() ? content(random, 40) : null,
                random.nextBoolean() ? word(random) : null,
                headers,
                content(random, random.nextInt(100) == 0 ? 150_000 : 300));
    }

    private static String word(Random random) {
        return WORDS.get(random.nextInt(WORDS.size()));
    }

    /** Half are runs, which compress, and half are noise, which does not. */
    private static String content(Random random, int maxBytes) {
        byte[] bytes = new byte[random.nextInt(maxBytes)];
        if (random.nextBoolean()) {
            random.nextBytes(bytes);
        } else {
            Arrays.fill(bytes, (byte) random.nextInt());
        }
        return hex(bytes);
    }
}

package io.keelmq.it.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.zip.CRC32C;

/** What the targets' seeds and repairs share. */
final class Samples {
    private Samples() {}

    /** A stamped batch record of three messages. */
    static ByteBuffer batch(long queueId, long offset, Codec codec) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queueId);
        writer.append(1_000, null, null, Map.of(), new byte[0]);
        writer.append(
                1_001,
                "o-17".getBytes(UTF_8),
                "paid",
                Map.of(),
                "order ".repeat(20).getBytes(UTF_8));
        writer.append(999, new byte[0], "bezahlt ✓", Map.of("trace", new byte[] {1, 2}), new byte[] {-1});
        ByteBuffer record = writer.finish(codec);
        BatchRecord.stamp(record, 0, offset, 1);
        return record;
    }

    static byte[] join(ByteBuffer... parts) {
        int bytes = 0;
        for (ByteBuffer part : parts) {
            bytes += part.remaining();
        }
        ByteBuffer joined = ByteBuffer.allocate(bytes);
        for (ByteBuffer part : parts) {
            joined.put(part.duplicate());
        }
        return joined.array();
    }

    static int crc(ByteBuffer buffer, int from, int to) {
        CRC32C crc = new CRC32C();
        crc.update(buffer.slice(from, to - from));
        return (int) crc.getValue();
    }

    /** AssertJ would take most of the fuzzer's time. */
    static void require(boolean holds, String what) {
        if (!holds) {
            throw new AssertionError(what);
        }
    }
}

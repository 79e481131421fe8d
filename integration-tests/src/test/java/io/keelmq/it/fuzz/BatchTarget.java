package io.keelmq.it.fuzz;

import static io.keelmq.it.fuzz.Samples.require;

import com.github.luben.zstd.Zstd;
import io.keelmq.proto.batch.BatchCheck;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.MalformedBatchException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/**
 * Whatever a broker lets in, a consumer reads or, only if it is compressed, reports as malformed. The input's first
 * byte says how much is repaired, and the rest is a batch record.
 */
final class BatchTarget implements FuzzTarget {
    private static final int AS_IT_IS = 0;
    private static final int REPAIR = 1;
    /** Mutations of compressed bytes seldom survive decompression, so this mutates first and compresses then. */
    private static final int COMPRESS_AND_REPAIR = 2;

    private static final int BATCH_LENGTH = 36;
    private static final int BATCH_CRC = 45;
    private static final int ATTRIBUTES = 49;
    private static final short ZSTD = 4;

    private final BatchReader reader = new BatchReader();

    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (Codec codec : Codec.values()) {
            seeds.add(seed(REPAIR, codec));
        }
        seeds.add(seed(AS_IT_IS, Codec.NONE));
        seeds.add(seed(COMPRESS_AND_REPAIR, Codec.NONE));
        return seeds;
    }

    @Override
    public boolean decodes(byte[] input) {
        if (input.length == 0) {
            return false;
        }
        ByteBuffer record = ByteBuffer.wrap(Arrays.copyOfRange(input, 1, input.length));
        if (input[0] != AS_IT_IS && record.limit() >= BatchRecord.HEADER_BYTES) {
            record = repaired(input[0] == COMPRESS_AND_REPAIR ? compressed(record) : record);
        }
        boolean admitted = new BatchCheck().problem(record, 0) == null;
        if (!BatchRecord.isFramed(record, 0)) {
            require(!admitted, "the broker let in what is no batch");
            return false;
        }
        try {
            int messages = read(record);
            require(!admitted || messages == BatchRecord.messageCount(record, 0), "messages and offsets differ");
            return admitted;
        } catch (MalformedBatchException e) {
            require(!admitted || record.getShort(ATTRIBUTES) != 0, "the broker let in a batch where " + e.getMessage());
            return false;
        }
    }

    private int read(ByteBuffer record) {
        int messages = 0;
        for (reader.open(record, 0); reader.next(); messages++) {
            byte[] key = reader.key();
            long bytes = reader.body().length + (key == null ? 0L : key.length);
            for (Map.Entry<String, byte[]> header : reader.headers().entrySet()) {
                bytes += header.getValue().length;
            }
            String tag = reader.tag();
            require(bytes + (tag == null ? 0 : tag.length()) <= reader.messageBytes(), "fields overlap");
            require(reader.offset() == BatchRecord.baseOffset(record, 0) + messages, "an offset is out of sequence");
        }
        return messages;
    }

    private static ByteBuffer compressed(ByteBuffer record) {
        byte[] messages = new byte[record.limit() - BatchRecord.HEADER_BYTES];
        record.get(BatchRecord.HEADER_BYTES, messages);
        byte[] joined =
                Samples.join(record.slice(0, BatchRecord.HEADER_BYTES), ByteBuffer.wrap(Zstd.compress(messages, 1)));
        return ByteBuffer.wrap(joined).putShort(ATTRIBUTES, ZSTD);
    }

    private static ByteBuffer repaired(ByteBuffer record) {
        return record.putInt(0, record.limit())
                .putInt(BATCH_LENGTH, record.limit() - BATCH_LENGTH - Integer.BYTES)
                .putInt(BATCH_CRC, Samples.crc(record, ATTRIBUTES, record.limit()));
    }

    private static byte[] seed(int repair, Codec codec) {
        return Samples.join(ByteBuffer.wrap(new byte[] {(byte) repair}), Samples.batch(1, 7, codec));
    }
}

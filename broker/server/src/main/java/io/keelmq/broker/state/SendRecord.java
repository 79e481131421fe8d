package io.keelmq.broker.state;

import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.wire.Limits;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The record that a send adds to its entry. With the entry's batches it gives a duplicate the original answer.
 *
 * <pre>
 *  0  int64  producer id
 *  8  int64  sequence
 * 16         for each refused batch: int16 index in the send, int16 problem code
 * </pre>
 */
public final class SendRecord {
    private static final int FIXED_BYTES = 16;
    private static final int REFUSAL_BYTES = 4;
    public static final int MAX_BYTES =
            LogRecord.HEADER_BYTES + FIXED_BYTES + REFUSAL_BYTES * Limits.MAX_QUEUES_PER_REQUEST;

    public record Refused(int batchIndex, int code) {}

    private SendRecord() {}

    public static ByteBuffer encode(long producerId, long sequence, List<Refused> refusals) {
        ByteBuffer record = LogRecord.allocate(BrokerState.SEND, true, FIXED_BYTES + REFUSAL_BYTES * refusals.size());
        record.putLong(producerId).putLong(sequence);
        for (Refused refused : refusals) {
            record.putShort((short) refused.batchIndex()).putShort((short) refused.code());
        }
        return record.flip();
    }

    public static boolean isAt(ByteBuffer records, int at) {
        return LogRecord.type(records, at) == BrokerState.SEND;
    }

    public static List<Refused> refusals(ByteBuffer payload) {
        List<Refused> refusals = new ArrayList<>();
        for (int at = FIXED_BYTES; at < payload.limit(); at += REFUSAL_BYTES) {
            refusals.add(new Refused(payload.getShort(at), payload.getShort(at + 2)));
        }
        return refusals;
    }
}

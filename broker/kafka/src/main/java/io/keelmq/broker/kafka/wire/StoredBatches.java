package io.keelmq.broker.kafka.wire;

import io.netty.buffer.ByteBuf;
import io.netty.channel.FileRegion;
import io.netty.util.ReferenceCounted;
import java.util.List;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.RecordsSend;

/** A partition's records in a response, as buffers and file regions that {@link KafkaResponse} takes over. */
public record StoredBatches(List<ReferenceCounted> pieces, int sizeInBytes) implements BaseRecords {
    public StoredBatches(List<ReferenceCounted> pieces) {
        this(pieces, pieces.stream().mapToInt(StoredBatches::sizeOf).sum());
    }

    public static int sizeOf(ReferenceCounted piece) {
        return piece instanceof ByteBuf bytes ? bytes.readableBytes() : (int) ((FileRegion) piece).count();
    }

    @Override
    public RecordsSend<? extends BaseRecords> toSend() {
        throw new UnsupportedOperationException("Netty sends these");
    }
}

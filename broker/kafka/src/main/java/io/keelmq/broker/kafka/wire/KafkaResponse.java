package io.keelmq.broker.kafka.wire;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ObjectSerializationCache;
import org.apache.kafka.common.protocol.Writable;
import org.apache.kafka.common.record.internal.BaseRecords;

/** Encodes one response into direct buffers, with the stored batches between them as they are. */
public final class KafkaResponse implements Writable {
    /** Below this, copying a batch costs less than another part in a gathering write. */
    private static final int COPIED_BYTES = 2 * 1024;

    private static final int BUFFER_BYTES = 256 * 1024;

    private final ByteBufAllocator allocator;
    private final List<ReferenceCounted> pieces = new ArrayList<>();
    private ByteBuf buffer = Unpooled.EMPTY_BUFFER;
    private int bytesLeft;
    private int ownBytes;

    private KafkaResponse(ByteBufAllocator allocator, int bytes) {
        this.allocator = allocator;
        this.bytesLeft = bytes;
    }

    /**
     * A whole frame, for the caller to write or release.
     *
     * @param ownBytes all but the stored batches that were not copied, which lie in the page cache or count among the cold reads
     */
    public record Encoded(List<ReferenceCounted> pieces, int ownBytes) {
        public static final Encoded NOTHING = new Encoded(List.of(), 0);
    }

    public static Encoded encode(ByteBufAllocator allocator, int correlationId, ApiMessage body, short version) {
        ObjectSerializationCache cache = new ObjectSerializationCache();
        boolean hasTags = ApiKeys.forId(body.apiKey()).responseHeaderVersion(version) > 0;
        int size = Integer.BYTES + (hasTags ? 1 : 0) + body.size(cache, version);
        KafkaResponse out = new KafkaResponse(allocator, Integer.BYTES + size);
        out.writeInt(size);
        out.writeInt(correlationId);
        if (hasTags) {
            out.writeUnsignedVarint(0);
        }
        body.write(out, cache, version);
        out.cut();
        out.buffer.release();
        return new Encoded(out.pieces, out.ownBytes);
    }

    @Override
    public void writeRecords(BaseRecords records) {
        if (!(records instanceof StoredBatches stored)) {
            Writable.super.writeRecords(records);
            return;
        }
        for (ReferenceCounted piece : stored.pieces()) {
            if (piece instanceof ByteBuf small && small.readableBytes() < COPIED_BYTES) {
                room(small.readableBytes()).writeBytes(small);
                small.release();
            } else {
                cut();
                pieces.add(piece);
                bytesLeft -= StoredBatches.sizeOf(piece);
            }
        }
    }

    @Override
    public void writeByte(byte value) {
        room(Byte.BYTES).writeByte(value);
    }

    @Override
    public void writeShort(short value) {
        room(Short.BYTES).writeShort(value);
    }

    @Override
    public void writeInt(int value) {
        room(Integer.BYTES).writeInt(value);
    }

    @Override
    public void writeLong(long value) {
        room(Long.BYTES).writeLong(value);
    }

    @Override
    public void writeDouble(double value) {
        room(Double.BYTES).writeDouble(value);
    }

    @Override
    public void writeByteArray(byte[] bytes) {
        room(bytes.length).writeBytes(bytes);
    }

    @Override
    public void writeByteBuffer(ByteBuffer bytes) {
        room(bytes.remaining()).writeBytes(bytes.duplicate());
    }

    @Override
    public void writeUnsignedVarint(int value) {
        writeSevenBits(Integer.toUnsignedLong(value));
    }

    @Override
    public void writeVarint(int value) {
        writeVarlong(value);
    }

    @Override
    public void writeVarlong(long value) {
        writeSevenBits(value << 1 ^ value >> 63);
    }

    private void writeSevenBits(long value) {
        long rest = value;
        for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
            writeByte((byte) (rest | 0x80));
        }
        writeByte((byte) rest);
    }

    private ByteBuf room(int bytes) {
        if (buffer.writableBytes() < bytes) {
            cut();
            buffer.release();
            buffer = allocator.directBuffer(Math.max(bytes, Math.min(bytesLeft, BUFFER_BYTES)));
        }
        bytesLeft -= bytes;
        ownBytes += bytes;
        return buffer;
    }

    /** Makes a piece of what has been written since the last. */
    private void cut() {
        if (buffer.isReadable()) {
            pieces.add(buffer.readRetainedSlice(buffer.readableBytes()));
        }
    }
}

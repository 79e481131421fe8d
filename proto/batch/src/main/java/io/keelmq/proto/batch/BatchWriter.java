package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Encodes messages for one queue into a {@link BatchRecord}: {@code begin}, {@code append} at least once, {@code
 * finish}, and again if wished. A message's bytes are copied once, straight to their place in the record.
 */
public final class BatchWriter {
    /** Length, attributes, both deltas and the header count, each at its longest. */
    private static final int MAX_FIXED_BYTES = 3 * Varints.MAX_INT_BYTES + 1 + Varints.MAX_LONG_BYTES;
    /** Below this, a frame's own header and setup cost more than compression can save. */
    private static final int MIN_COMPRESSED_BYTES = 128;

    private static final ByteBuffer NO_ROOM = ByteBuffer.allocate(0);

    private ByteBuffer buffer = NO_ROOM;
    private int start;
    private int end;
    private long queueId;
    private long tagBits;
    private int count;
    private long firstTimestamp;
    private long maxTimestamp;

    /** The most that appending this message can add to a batch. */
    public static int maxMessageBytes(
            byte @Nullable [] key, @Nullable String tag, Map<String, byte[]> headers, byte @Nullable [] body) {
        return (int) Math.min(Integer.MAX_VALUE, MAX_FIXED_BYTES + contentBytes(key, tag, headers, body));
    }

    /** Begins a batch on the heap, in a buffer that just fits the first message and doubles from there. */
    public void begin(long queueId) {
        begin(queueId, NO_ROOM);
    }

    /**
     * Begins a batch between the position and limit of {@code room}, neither of which moves. A batch that outgrows
     * the room moves to the heap.
     */
    public void begin(long queueId, ByteBuffer room) {
        this.queueId = queueId;
        buffer = room;
        start = room.position();
        end = start + KafkaBatch.MESSAGES;
        tagBits = 0;
        count = 0;
    }

    public void append(
            long timestampMillis,
            byte @Nullable [] key,
            @Nullable String tag,
            Map<String, byte[]> headers,
            byte @Nullable [] body) {
        int headerCount = headers.size() + (tag == null ? 0 : 1);
        beginMessage(timestampMillis, tag, contentBytes(key, tag, headers, body) + Varints.size(headerCount));
        putBytes(key);
        putBytes(body);
        putNumber(headerCount);
        putHeaders(tag, headers);
    }

    /** Appends a message whose key, body and headers are encoded already. */
    void appendEncoded(long timestampMillis, @Nullable String tag, ByteBuffer content) {
        beginMessage(timestampMillis, tag, content.limit());
        buffer.put(end, content, 0, content.limit());
        end += content.limit();
    }

    private void beginMessage(long timestampMillis, @Nullable String tag, long contentBytes) {
        if (count == 0) {
            firstTimestamp = timestampMillis;
            maxTimestamp = timestampMillis;
        }
        long timestampDelta = timestampMillis - firstTimestamp;
        int length = Math.toIntExact(contentBytes + 1 + Varints.size(timestampDelta) + Varints.size(count));
        makeRoom(Varints.size(length) + length);

        putNumber(length);
        buffer.put(end++, (byte) 0);
        putNumber(timestampDelta);
        putNumber(count);

        count++;
        tagBits |= Tags.bit(tag);
        maxTimestamp = Math.max(maxTimestamp, timestampMillis);
    }

    /**
     * Appends a message at a place of the caller's choice, so that several batches can fill one buffer as their
     * messages arrive. There must be room for {@link #maxMessageBytes}. Returns where the message ends.
     */
    public int appendAt(
            ByteBuffer target,
            int at,
            long timestampMillis,
            byte @Nullable [] key,
            @Nullable String tag,
            Map<String, byte[]> headers,
            byte @Nullable [] body) {
        buffer = target;
        end = at;
        append(timestampMillis, key, tag, headers, body);
        return end;
    }

    /**
     * Finishes a batch made by {@link #appendAt}, whose messages the caller has gathered in order, from {@link
     * BatchRecord#HEADER_BYTES} past {@code from} up to {@code to}. Returns where the record ends.
     */
    public int finishAt(ByteBuffer target, int from, int to, Codec codec) {
        buffer = target;
        start = from;
        end = to;
        finish(codec);
        return end;
    }

    public int messageCount() {
        return count;
    }

    /** The record's size so far, which finishing never adds to. */
    public int sizeBytes() {
        return end - start;
    }

    /** The whole record, where it was written. It stays uncompressed if the codec would not make it smaller. */
    public ByteBuffer finish(Codec codec) {
        if (count == 0) {
            throw new IllegalStateException("A batch needs at least one message");
        }
        Codec used = compress(codec);
        ByteBuffer record = buffer.slice(start, sizeBytes());
        int length = record.limit();
        BatchRecord.writeEnvelope(record, 0, length, queueId, tagBits);
        record.putLong(KafkaBatch.BASE_OFFSET, 0)
                .putInt(KafkaBatch.LENGTH, length - KafkaBatch.EPOCH)
                .putInt(KafkaBatch.EPOCH, 0)
                .put(KafkaBatch.MAGIC, KafkaBatch.VERSION)
                .putShort(KafkaBatch.ATTRIBUTES, (short) used.id)
                .putInt(KafkaBatch.LAST_OFFSET_DELTA, count - 1)
                .putLong(KafkaBatch.FIRST_TIMESTAMP, firstTimestamp)
                .putLong(KafkaBatch.MAX_TIMESTAMP, maxTimestamp)
                .putLong(KafkaBatch.PRODUCER_ID, -1)
                .putShort(KafkaBatch.PRODUCER_EPOCH, (short) -1)
                .putInt(KafkaBatch.BASE_SEQUENCE, -1)
                .putInt(KafkaBatch.COUNT, count)
                .putInt(KafkaBatch.CRC, BatchRecord.crc(record, KafkaBatch.ATTRIBUTES, length));
        buffer = NO_ROOM;
        return record;
    }

    private Codec compress(Codec codec) {
        int from = start + KafkaBatch.MESSAGES;
        if (codec == Codec.NONE || end - from < MIN_COMPRESSED_BYTES) {
            return Codec.NONE;
        }
        byte[] plain = new byte[end - from];
        buffer.get(from, plain);
        byte[] frame = Compressor.compress(codec, plain);
        if (frame.length >= plain.length) {
            return Codec.NONE;
        }
        buffer.put(from, frame);
        end = from + frame.length;
        return codec;
    }

    private void makeRoom(int bytes) {
        if (bytes <= buffer.limit() - end) {
            return;
        }
        int used = sizeBytes();
        ByteBuffer larger = ByteBuffer.allocate(Math.max(Math.addExact(used, bytes), count == 0 ? 0 : 2 * used));
        if (count > 0) {
            larger.put(0, buffer, start, used);
        }
        buffer = larger;
        start = 0;
        end = used;
    }

    private void putHeaders(@Nullable String tag, Map<String, byte[]> headers) {
        if (tag != null) {
            putBytes(Tags.HEADER_NAME);
            putText(tag);
        }
        if (!headers.isEmpty()) {
            for (Map.Entry<String, byte[]> header : headers.entrySet()) {
                putText(header.getKey());
                putBytes(header.getValue());
            }
        }
    }

    private void putNumber(long value) {
        end = Varints.put(buffer, end, value);
    }

    private void putBytes(byte @Nullable [] bytes) {
        if (bytes == null) {
            putNumber(-1);
            return;
        }
        putNumber(bytes.length);
        buffer.put(end, bytes);
        end += bytes.length;
    }

    private void putText(String text) {
        if (!isAscii(text)) {
            putBytes(text.getBytes(StandardCharsets.UTF_8));
            return;
        }
        putNumber(text.length());
        for (int i = 0; i < text.length(); i++) {
            buffer.put(end++, (byte) text.charAt(i));
        }
    }

    private static long contentBytes(
            byte @Nullable [] key, @Nullable String tag, Map<String, byte[]> headers, byte @Nullable [] body) {
        long bytes = fieldBytes(key == null ? -1 : key.length) + fieldBytes(body == null ? -1 : body.length);
        if (tag != null) {
            bytes += fieldBytes(Tags.HEADER_NAME.length) + fieldBytes(utf8Length(tag));
        }
        if (!headers.isEmpty()) {
            for (Map.Entry<String, byte[]> header : headers.entrySet()) {
                bytes += fieldBytes(utf8Length(header.getKey())) + fieldBytes(header.getValue().length);
            }
        }
        return bytes;
    }

    private static long fieldBytes(int length) {
        return (long) Varints.size(length) + Math.max(0, length);
    }

    private static int utf8Length(String text) {
        return isAscii(text) ? text.length() : text.getBytes(StandardCharsets.UTF_8).length;
    }

    private static boolean isAscii(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) >= 0x80) {
                return false;
            }
        }
        return true;
    }
}

package io.keelmq.proto.batch;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A reusable cursor over the messages of a batch: {@code open}, then {@code next} until it is false. Stepping checks
 * a message's structure and copies nothing; the accessors copy what they return. Checksums are the caller's concern.
 */
public final class BatchReader {
    /** The most that a batch's messages may take once decompressed. */
    public static final int MAX_DECODED_BYTES = 16 << 20;
    /** The largest message that any broker takes, with room for its framing and for what a dead letter adds. */
    public static final int MAX_MESSAGE_BYTES = (12 << 20) + (128 << 10);
    /** A producer's 1,000, the tag and a dead letter's. A header costs a reader far more than its few bytes. */
    public static final int MAX_HEADERS = 1_024;

    private static final ByteBuffer CLOSED = ByteBuffer.allocate(0);
    private static final byte[] EMPTY = {};

    private ByteBuffer buffer = CLOSED;
    private int at;
    private int batchEnd;
    /** No field may reach past this: the end of the message being read. */
    private int limit;

    private long baseOffset;
    private long firstTimestamp;
    private long greatestTimestamp;
    private boolean hasLogAppendTime;
    private int count;
    private int offsets;
    private int offsetDelta;
    private int index;

    private long timestamp;
    private int contentAt;
    private int keyAt;
    private int keyLength;
    private int bodyAt;
    private int bodyLength;
    private int tagAt;
    private int tagLength;
    private int headersAt;
    private int headerCount;
    private boolean deferred;
    private @Nullable String lastTag;

    /** What the header of a record that {@link BatchRecord#isFramed} gives as its messages' greatest timestamp. */
    public static long greatestTimestampMillis(ByteBuffer source, int recordAt) {
        return source.getLong(recordAt + KafkaBatch.MAX_TIMESTAMP);
    }

    /**
     * Opens a record that {@link BatchRecord#isFramed}, decompressing it if need be.
     *
     * @throws MalformedBatchException if it cannot be decoded
     */
    public void open(ByteBuffer source, int recordAt) {
        baseOffset = BatchRecord.baseOffset(source, recordAt);
        firstTimestamp = source.getLong(recordAt + KafkaBatch.FIRST_TIMESTAMP);
        greatestTimestamp = greatestTimestampMillis(source, recordAt);
        count = BatchRecord.storedCount(source, recordAt);
        offsets = BatchRecord.messageCount(source, recordAt);
        offsetDelta = -1;
        index = -1;
        buffer = source;
        at = recordAt + KafkaBatch.MESSAGES;
        batchEnd = recordAt + LogRecord.length(source, recordAt);

        int attributes = source.getShort(recordAt + KafkaBatch.ATTRIBUTES);
        hasLogAppendTime = (attributes & KafkaBatch.LOG_APPEND_TIME) != 0;
        int codecId = attributes & KafkaBatch.CODEC_MASK;
        Codec codec = Codec.withId(codecId);
        if (codec == null) {
            throw new MalformedBatchException("its codec number " + codecId + " is unknown");
        }
        if (codec != Codec.NONE) {
            buffer = Compressor.decompress(codec, copy(at, batchEnd - at), MAX_DECODED_BYTES);
            at = 0;
            batchEnd = buffer.limit();
        }
    }

    /**
     * Steps to the next message, or lets go of the buffer if there is none.
     *
     * @throws MalformedBatchException if that message cannot be decoded
     */
    public boolean next() {
        if (++index >= count) {
            buffer = CLOSED;
            if (at != batchEnd) {
                throw new MalformedBatchException((batchEnd - at) + " bytes follow its last message");
            }
            return false;
        }
        limit = batchEnd;
        int length = readLength(1);
        if (length > MAX_MESSAGE_BYTES) {
            throw new MalformedBatchException(
                    "message " + index + " takes " + length + " bytes, above the limit of " + MAX_MESSAGE_BYTES, true);
        }
        limit = at + length;
        at++; // The unused attribute byte.
        timestamp = firstTimestamp + readNumber();
        long delta = readNumber();
        if (delta <= offsetDelta || delta >= offsets) {
            throw malformed("has an offset out of sequence");
        }
        offsetDelta = (int) delta;
        contentAt = at;
        keyLength = readLength(-1);
        keyAt = skip(keyLength);
        bodyLength = readLength(-1);
        bodyAt = skip(bodyLength);
        findTag();
        if (at != limit) {
            throw malformed("is longer than its fields");
        }
        return true;
    }

    public long offset() {
        return baseOffset + offsetDelta;
    }

    /** The size of key, body and headers, with their lengths. */
    public int messageBytes() {
        return limit - keyAt;
    }

    /** The size of key, body and headers, without the lengths of the first two. */
    int contentBytes() {
        return Math.max(0, keyLength) + Math.max(0, bodyLength) + limit - headersAt;
    }

    /** The producer's, unless the batch is marked as bearing the time when a broker appended it. */
    public long timestampMillis() {
        return hasLogAppendTime ? greatestTimestamp : timestamp;
    }

    public boolean hasKey() {
        return keyLength >= 0;
    }

    public byte @Nullable [] key() {
        return keyLength < 0 ? null : copy(keyAt, keyLength);
    }

    /** Empty where Kafka's format has none. */
    public byte[] body() {
        return copy(bodyAt, bodyLength);
    }

    /** False for a tombstone, which deletes its key from a compacted topic. */
    public boolean hasBody() {
        return bodyLength >= 0;
    }

    /** The key, body and headers as they are encoded. */
    ByteBuffer content() {
        return buffer.slice(contentAt, limit - contentAt);
    }

    /** Whether the message has a header of a {@link Schedule}. */
    boolean isDeferred() {
        return deferred;
    }

    /** As {@link #content}, with the headers of these names moved to a map. The others keep their bytes. */
    ByteBuffer contentWithout(List<String> names, Map<String, byte[]> taken) {
        ByteBuffer kept = ByteBuffer.allocate(limit - headersAt);
        int keptCount = 0;
        at = headersAt;
        for (int i = 0; i < headerCount; i++) {
            int from = at;
            int nameLength = readLength(0);
            String name = text(skip(nameLength), nameLength);
            int valueLength = readLength(-1);
            int valueAt = skip(valueLength);
            if (names.contains(name)) {
                taken.put(name, copy(valueAt, valueLength));
            } else {
                kept.put(buffer.slice(from, at - from));
                keptCount++;
            }
        }
        int keyAndBody = bodyAt + Math.max(0, bodyLength) - contentAt;
        ByteBuffer content = ByteBuffer.allocate(limit - contentAt).put(0, buffer, contentAt, keyAndBody);
        return content.position(Varints.put(content, keyAndBody, keptCount))
                .put(kept.flip())
                .flip();
    }

    public @Nullable String tag() {
        if (tagLength < 0) {
            return null;
        }
        // Neighbours tend to share a tag, and can then share the string.
        if (lastTag == null || !isAscii(lastTag, tagAt, tagLength)) {
            lastTag = text(tagAt, tagLength);
        }
        return lastTag;
    }

    /** All headers but the tag, in order and unmodifiable. Of several with one name, the last counts. */
    public Map<String, byte[]> headers() {
        if (headerCount == (tagLength < 0 ? 0 : 1)) {
            return Map.of();
        }
        Map<String, byte[]> headers = new LinkedHashMap<>();
        at = headersAt;
        for (int i = 0; i < headerCount; i++) {
            int nameLength = readLength(0);
            String name = text(skip(nameLength), nameLength);
            int valueLength = readLength(-1);
            headers.put(name, copy(skip(valueLength), valueLength));
        }
        headers.remove(Tags.HEADER);
        return Collections.unmodifiableMap(headers);
    }

    private void findTag() {
        headerCount = readLength(0);
        if (headerCount > MAX_HEADERS) {
            throw malformed("has " + headerCount + " headers, above the limit of " + MAX_HEADERS);
        }
        headersAt = at;
        tagLength = -1;
        deferred = false;
        for (int i = 0; i < headerCount; i++) {
            int nameLength = readLength(0);
            int nameAt = skip(nameLength);
            int valueLength = readLength(-1);
            int valueAt = skip(valueLength);
            if (isAscii(Tags.HEADER, nameAt, nameLength)) {
                tagAt = valueAt;
                tagLength = valueLength;
            } else if (nameLength > Tags.HEADER.length() && buffer.get(nameAt) == 'k') {
                deferred |= Schedule.HEADERS.stream().anyMatch(name -> isAscii(name, nameAt, nameLength));
            }
        }
    }

    /** Whether these bytes spell {@code expected}. Never true of text beyond ASCII, whose bytes are negative. */
    private boolean isAscii(String expected, int from, int length) {
        if (length != expected.length()) {
            return false;
        }
        for (int i = 0; i < length; i++) {
            if (buffer.get(from + i) != expected.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    /** Nearly every number takes one or two bytes, which this reads without a loop. */
    private long readNumber() {
        if (limit - at >= 2) {
            long first = buffer.get(at);
            if (first >= 0) {
                at++;
                return (first >>> 1) ^ -(first & 1);
            }
            long second = buffer.get(at + 1);
            if (second >= 0) {
                at += 2;
                return (second << 6 | (first & 0x7F) >>> 1) ^ -(first & 1);
            }
        }
        return readAnyNumber();
    }

    private long readAnyNumber() {
        long zigzag = 0;
        for (int shift = 0; shift < Long.SIZE && at < limit; shift += 7) {
            byte next = buffer.get(at++);
            zigzag |= (next & 0x7FL) << shift;
            if (next >= 0) {
                return (zigzag >>> 1) ^ -(zigzag & 1);
            }
        }
        throw malformed("is cut short");
    }

    private int readLength(int least) {
        long length = readNumber();
        if (length < least || length > limit - at) {
            throw malformed("has a length of " + length + " where " + (limit - at) + " bytes remain");
        }
        return (int) length;
    }

    /** Steps over a field, and returns where it began. */
    private int skip(int length) {
        int from = at;
        at += Math.max(0, length);
        return from;
    }

    private byte[] copy(int from, int length) {
        if (length <= 0) {
            return EMPTY;
        }
        if (buffer.hasArray()) {
            // The JVM does not first fill this one with zeros.
            int start = buffer.arrayOffset() + from;
            return Arrays.copyOfRange(buffer.array(), start, start + length);
        }
        byte[] bytes = new byte[length];
        buffer.get(from, bytes);
        return bytes;
    }

    private String text(int from, int length) {
        return new String(copy(from, length), StandardCharsets.UTF_8);
    }

    private MalformedBatchException malformed(String what) {
        return new MalformedBatchException("message " + index + " of " + count + " " + what);
    }
}

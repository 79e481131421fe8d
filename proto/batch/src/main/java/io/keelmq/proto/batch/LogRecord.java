package io.keelmq.proto.batch;

import java.nio.ByteBuffer;

/**
 * The header of every record in a log entry. All integers are big-endian.
 *
 * <pre>
 * 0  int32  length of the whole record
 * 4  int16  type
 * 6  int16  flags: bit 0 says that a reader who does not know the type must stop, not skip it
 * 8         payload
 * </pre>
 *
 * Type 1 is a {@link BatchRecord}. The store owns types 2 to 63, and the broker those from 64.
 */
public final class LogRecord {
    public static final int HEADER_BYTES = 8;
    public static final int FIRST_BROKER_TYPE = 64;

    private static final int TYPE = 4;
    private static final int FLAGS = 6;
    private static final int MUST_UNDERSTAND = 1;

    private LogRecord() {}

    /** A control record with room for its payload, positioned where the payload starts. */
    public static ByteBuffer allocate(int type, boolean mustUnderstand, int payloadBytes) {
        ByteBuffer record = ByteBuffer.allocate(HEADER_BYTES + payloadBytes);
        writeHeader(record, 0, record.capacity(), type, mustUnderstand);
        return record.position(HEADER_BYTES);
    }

    public static void writeHeader(ByteBuffer buffer, int at, int length, int type, boolean mustUnderstand) {
        buffer.putInt(at, length);
        buffer.putShort(at + TYPE, (short) type);
        buffer.putShort(at + FLAGS, (short) (mustUnderstand ? MUST_UNDERSTAND : 0));
    }

    public static int length(ByteBuffer buffer, int at) {
        return buffer.getInt(at);
    }

    public static int type(ByteBuffer buffer, int at) {
        return Short.toUnsignedInt(buffer.getShort(at + TYPE));
    }

    public static boolean mustUnderstand(ByteBuffer buffer, int at) {
        return (buffer.getShort(at + FLAGS) & MUST_UNDERSTAND) != 0;
    }

    public static ByteBuffer payload(ByteBuffer buffer, int at) {
        return buffer.slice(at + HEADER_BYTES, length(buffer, at) - HEADER_BYTES);
    }

    /** Whether a whole record, going by its length, lies between {@code at} and the buffer's limit. */
    public static boolean fits(ByteBuffer buffer, int at) {
        int room = buffer.limit() - at;
        return room >= HEADER_BYTES && length(buffer, at) >= HEADER_BYTES && length(buffer, at) <= room;
    }
}

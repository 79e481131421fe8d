package io.keelmq.store.log;

import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The log's atomic unit. All integers are big-endian.
 *
 * <pre>
 *   0  int16  magic, "KQ"
 *   2  int8   version
 *   3  int8   flags: bit 0 says that this entry starts a segment, and bit 1 that it is a hole
 *   4  int32  length of the whole entry
 *   8  int64  position
 *  16  int64  append time, in milliseconds since 1970; it never decreases
 *  24  int32  epoch
 *  28  int32  the previous entry's CRC
 *             only if it starts a segment:
 *  32  int32    file magic, "KEEL"
 *  36  int16    file version
 *  38  int16    format level
 *  40  int64    size of the segment file
 *             payload: whole log records
 *  -8  int32  the length again, by which the entry before a position is found
 *  -4  int32  CRC32C of all the bytes before it
 * </pre>
 *
 * A <em>hole</em> stands in the place of entries that are lost, and has no records. So that the entry after it still
 * follows it, its last four bytes keep the CRC of the last entry that it replaces. Its own CRC comes first in its payload,
 * and covers all its other bytes.
 */
public final class Entry {
    /** No entry is longer. */
    public static final int MAX_BYTES = 16 << 20;
    /**
     * The highest format level that this build can read. A new must-understand record raises it, and may be written
     * only once the log has been raised to that level.
     */
    public static final int SUPPORTED_FORMAT_LEVEL = 2;

    /** The level that every release can read, at which a log begins. */
    public static final int FIRST_FORMAT_LEVEL = 1;

    static final int HEADER_BYTES = 32;
    static final int SEGMENT_HEADER_BYTES = 48;
    static final int TRAILER_BYTES = 8;
    static final int MIN_BYTES = HEADER_BYTES + TRAILER_BYTES;
    public static final int MAX_OVERHEAD_BYTES = SEGMENT_HEADER_BYTES + TRAILER_BYTES;

    private static final short MAGIC = 0x4B51;
    private static final byte CURRENT_VERSION = 1;
    private static final byte STARTS_SEGMENT = 1;
    private static final byte HOLE = 2;
    private static final int SEGMENT_MAGIC = 0x4B45454C;
    private static final short CURRENT_FILE_VERSION = 1;

    private static final int VERSION = 2;
    private static final int FLAGS = 3;
    private static final int LENGTH = 4;
    private static final int POSITION = 8;
    private static final int APPEND_TIME = 16;
    private static final int EPOCH = 24;
    private static final int PREVIOUS_CRC = 28;
    private static final int FILE_MAGIC = 32;
    private static final int FILE_VERSION = 36;
    private static final int LEVEL = 38;
    private static final int SEGMENT_BYTES = 40;

    private Entry() {}

    public static int length(ByteBuffer buffer, int at) {
        return buffer.getInt(at + LENGTH);
    }

    public static long position(ByteBuffer buffer, int at) {
        return buffer.getLong(at + POSITION);
    }

    public static long appendTime(ByteBuffer buffer, int at) {
        return buffer.getLong(at + APPEND_TIME);
    }

    public static int epoch(ByteBuffer buffer, int at) {
        return buffer.getInt(at + EPOCH);
    }

    public static boolean startsSegment(ByteBuffer buffer, int at) {
        return (buffer.get(at + FLAGS) & STARTS_SEGMENT) != 0;
    }

    public static boolean isHole(ByteBuffer buffer, int at) {
        return (buffer.get(at + FLAGS) & HOLE) != 0;
    }

    /** How far into the entry its payload starts. */
    public static int payloadOffset(ByteBuffer buffer, int at) {
        return startsSegment(buffer, at) ? SEGMENT_HEADER_BYTES : HEADER_BYTES;
    }

    public static int payloadBytes(ByteBuffer buffer, int at) {
        return isHole(buffer, at) ? 0 : length(buffer, at) - payloadOffset(buffer, at) - TRAILER_BYTES;
    }

    public static ByteBuffer payload(ByteBuffer buffer, int at) {
        return buffer.slice(at + payloadOffset(buffer, at), payloadBytes(buffer, at));
    }

    static int crc(ByteBuffer buffer, int at) {
        return buffer.getInt(at + length(buffer, at) - Integer.BYTES);
    }

    static int previousCrc(ByteBuffer buffer, int at) {
        return buffer.getInt(at + PREVIOUS_CRC);
    }

    static long segmentBytes(ByteBuffer buffer, int at) {
        return buffer.getLong(at + SEGMENT_BYTES);
    }

    /** Puts a header at the buffer's position. If it starts a segment, {@link #putSegmentHeader} must follow. */
    static void putHeader(
            ByteBuffer header,
            int length,
            long position,
            long time,
            int epoch,
            int previousCrc,
            boolean startsSegment) {
        header.putShort(MAGIC).put(CURRENT_VERSION).put(startsSegment ? STARTS_SEGMENT : 0);
        header.putInt(length).putLong(position).putLong(time).putInt(epoch).putInt(previousCrc);
    }

    static void putSegmentHeader(ByteBuffer header, int formatLevel, long segmentBytes) {
        header.putInt(SEGMENT_MAGIC).putShort(CURRENT_FILE_VERSION).putShort((short) formatLevel);
        header.putLong(segmentBytes);
    }

    /** Why the {@link #HEADER_BYTES} here cannot begin the entry for {@code position}, or null if they can. */
    static @Nullable String headerProblem(ByteBuffer buffer, int at, long position) {
        if (buffer.getShort(at) != MAGIC) {
            return "no entry starts here";
        }
        if (position(buffer, at) != position) {
            return "the entry says it belongs at position " + position(buffer, at);
        }
        int length = length(buffer, at);
        if (length < payloadOffset(buffer, at) + TRAILER_BYTES || length > MAX_BYTES) {
            return "the entry has the impossible length " + length;
        }
        return null;
    }

    /** Whether the CRC holds, in a whole entry that has no {@link #headerProblem}. */
    static boolean hasValidCrc(ByteBuffer buffer, int at) {
        if (isHole(buffer, at)) {
            return buffer.getInt(at + payloadOffset(buffer, at)) == holeCrc(buffer, at);
        }
        CRC32C crc = new CRC32C();
        crc.update(buffer.slice(at, length(buffer, at) - Integer.BYTES));
        return (int) crc.getValue() == crc(buffer, at);
    }

    /** Whether an entry for this position, whole and with a valid CRC, lies between {@code at} and the buffer's limit. */
    static boolean isIntact(ByteBuffer buffer, int at, long position) {
        return buffer.limit() - at >= MIN_BYTES
                && headerProblem(buffer, at, position) == null
                && length(buffer, at) <= buffer.limit() - at
                && hasValidCrc(buffer, at);
    }

    /** Makes a hole of a buffer that holds a header, and zeros up to its limit. */
    static void finishHole(ByteBuffer entry, int replacedCrc) {
        entry.put(FLAGS, (byte) (entry.get(FLAGS) | HOLE));
        entry.putInt(entry.limit() - TRAILER_BYTES, entry.limit()).putInt(entry.limit() - Integer.BYTES, replacedCrc);
        entry.putInt(payloadOffset(entry, 0), holeCrc(entry, 0));
    }

    private static int holeCrc(ByteBuffer buffer, int at) {
        int rest = payloadOffset(buffer, at) + Integer.BYTES;
        CRC32C crc = new CRC32C();
        crc.update(buffer.slice(at, payloadOffset(buffer, at)));
        crc.update(buffer.slice(at + rest, length(buffer, at) - rest));
        return (int) crc.getValue();
    }

    /** Whether this version can read an entry whose CRC holds. If not, a newer one wrote it. */
    static boolean isUnderstood(ByteBuffer buffer, int at) {
        if (buffer.get(at + VERSION) != CURRENT_VERSION || (buffer.get(at + FLAGS) & ~(STARTS_SEGMENT | HOLE)) != 0) {
            return false;
        }
        return !startsSegment(buffer, at)
                || (buffer.getInt(at + FILE_MAGIC) == SEGMENT_MAGIC
                        && buffer.getShort(at + FILE_VERSION) == CURRENT_FILE_VERSION
                        && buffer.getShort(at + LEVEL) <= SUPPORTED_FORMAT_LEVEL);
    }
}

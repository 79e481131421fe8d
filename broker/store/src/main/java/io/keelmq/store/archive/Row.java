package io.keelmq.store.archive;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import java.nio.ByteBuffer;
import java.util.Comparator;

/**
 * One batch in an archive file's index, as nine {@code int64}: these fields in order, with count and length in one.
 *
 * @param count how many offsets the batch takes
 * @param at where it starts among the file's batches
 * @param position where it lay in the log
 * @param time when it was appended
 * @param tombstonesSince the log's end when compaction last found a value that its tombstones delete, or first saw them;
 *     0 if it has none, or has never been compacted
 * @param greatestTimestamp among its messages, by their producers' clocks
 */
public record Row(
        long queue,
        long baseOffset,
        int count,
        int length,
        long at,
        long tagBits,
        long position,
        long time,
        long tombstonesSince,
        long greatestTimestamp) {
    static final int BYTES = 9 * Long.BYTES;
    static final int PER_PAGE = Pages.PAYLOAD_BYTES / BYTES;
    static final Comparator<Row> ORDER = Comparator.comparingLong(Row::queue).thenComparingLong(Row::baseOffset);

    /** For the record at the start of a buffer. */
    static Row of(ByteBuffer batch, long at, long position, long time, long tombstonesSince) {
        return new Row(
                BatchRecord.queueId(batch, 0),
                BatchRecord.baseOffset(batch, 0),
                BatchRecord.messageCount(batch, 0),
                batch.limit(),
                at,
                BatchRecord.tagBits(batch, 0),
                position,
                time,
                tombstonesSince,
                BatchReader.greatestTimestampMillis(batch, 0));
    }

    static Row read(ByteBuffer page, int index) {
        ByteBuffer in = page.slice(index * BYTES, BYTES);
        return new Row(
                in.getLong(),
                in.getLong(),
                in.getInt(),
                in.getInt(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong(),
                in.getLong());
    }

    void write(ByteBuffer out) {
        out.putLong(queue)
                .putLong(baseOffset)
                .putInt(count)
                .putInt(length)
                .putLong(at)
                .putLong(tagBits)
                .putLong(position)
                .putLong(time)
                .putLong(tombstonesSince)
                .putLong(greatestTimestamp);
    }

    public long endOffset() {
        return baseOffset + count;
    }

    int firstPage() {
        return (int) (at / Pages.PAYLOAD_BYTES);
    }

    int lastPage() {
        return (int) ((at + length - 1) / Pages.PAYLOAD_BYTES);
    }
}

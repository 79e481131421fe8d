package io.keelmq.client.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.Gap;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.MalformedBatchException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One thread's time with one queue: some ranges taken from the {@link FetchBuffer}, decoded a message at a time. Whatever
 * lies beyond its position at the end goes back. A thread uses the same object for all its turns.
 */
public final class MessageIterator {
    private static final Logger LOG = LoggerFactory.getLogger(MessageIterator.class);

    private final ReadConfig config;
    private final BatchReader reader = new BatchReader();
    private @Nullable QueueBuffer queue;
    private @Nullable FetchedRange first;
    private @Nullable FetchedRange current;
    private @Nullable Gap gap;
    private long position;
    private int epoch;
    private long decodedBytes;
    /** The last message that was decoded lies beyond the queue's barrier. */
    private boolean withheld;

    /** The range that the reader is in. It outlasts the turn, so small polls decompress a large batch only once. */
    private @Nullable FetchedRange opened;

    private long readerOffset;
    private long batchEnd;
    private boolean mayHaveMarkers;

    public MessageIterator(ReadConfig config) {
        this.config = config;
    }

    public QueueBuffer queue() {
        return requireNonNull(queue);
    }

    /** The offset after all that has been returned or passed over. */
    public long position() {
        return position;
    }

    /** An epoch in which the position was valid, or 0. */
    public int epoch() {
        return epoch;
    }

    /** False if the last message is a copy that release 1 redrove for another group. No later one is hidden by a header. */
    public boolean isFor(String group, ReceivedMessage last) {
        byte[] addressee = mayHaveMarkers ? last.headers().get(DeadLetter.REDRIVEN_FOR_HEADER) : null;
        return addressee == null || group.equals(new String(addressee, UTF_8));
    }

    /** About how much memory the messages of all turns so far have taken. */
    public long decodedBytes() {
        return decodedBytes;
    }

    /** The next message that passes the tag filter, or null at the turn's end or at a {@link #gap}. */
    public @Nullable ReceivedMessage next(int attempt) {
        while (current != null && gap == null) {
            FetchedRange range = current;
            withheld = false;
            epoch = range.epochAfter;
            try {
                ReceivedMessage message = nextIn(range, attempt);
                if (message != null) {
                    return message;
                }
                long barrier = queue().barrier;
                // The barrier may have been lifted since a message was withheld, and that message must not be passed
                // over.
                position = Math.max(position, Math.min(withheld ? readerOffset - 1 : range.to, barrier));
                current = withheld || position >= barrier ? null : range.next;
            } catch (MalformedBatchException e) {
                String detail = "its batch is undecodable, as " + e.getMessage();
                gap = new Gap(queue().name(), Gap.Reason.UNDECODABLE, position, batchEnd, detail);
            }
            opened = null;
        }
        return null;
    }

    /** What stopped {@link #next}. Unless it is skipped, the queue's next turn meets it again. */
    public @Nullable Gap gap() {
        return gap;
    }

    /** Moves past the gap, after telling the log and the listener. */
    public void skipGap() {
        Gap skipped = requireNonNull(gap);
        LOG.warn("{}", skipped);
        config.gapListener().accept(skipped);
        position = skipped.resumeOffset();
        gap = null;
        if (first != null && first.gap != null) {
            epoch = first.epochAfter;
            first = null;
            current = null;
        }
    }

    /** Goes back to a message of this turn, which must then be finished. */
    public void rewind(long offset) {
        position = offset;
    }

    void begin(QueueBuffer taken, FetchedRange ranges) {
        queue = taken;
        first = ranges;
        current = ranges;
        gap = ranges.gap;
        position = taken.position;
        epoch = taken.epoch;
    }

    /** Ends the turn, and returns the ranges that are not used up. */
    @Nullable
    FetchedRange end() {
        queue().epoch = epoch;
        FetchedRange rest = first;
        while (rest != null && rest.gap == null && rest.to <= position) {
            rest = rest.next;
        }
        first = null;
        current = null;
        return rest;
    }

    private @Nullable ReceivedMessage nextIn(FetchedRange range, int attempt) {
        if (range.batch == null || (!(range.equals(opened) && readerOffset <= position) && !open(range, range.batch))) {
            return null;
        }
        while (position < batchEnd && reader.next()) {
            long offset = reader.offset();
            readerOffset = offset + 1;
            if (offset < position) {
                continue;
            }
            if (offset >= queue().barrier) {
                withheld = true;
                return null;
            }
            position = offset + 1;
            String tag = reader.tag();
            if (config.tags().isEmpty() || (tag != null && config.tags().contains(tag))) {
                decodedBytes += reader.messageBytes();
                return new DecodedMessage(
                        queue().name(),
                        offset,
                        reader.timestampMillis(),
                        reader.key(),
                        tag,
                        reader.headers(),
                        reader.body(),
                        reader.hasBody(),
                        range.servedBy,
                        attempt,
                        queue,
                        offset,
                        range.epochAfter);
            }
        }
        return null;
    }

    /** False if the position is already past the batch. */
    private boolean open(FetchedRange range, byte[] batch) {
        ByteBuffer record = ByteBuffer.wrap(batch);
        readerOffset = BatchRecord.baseOffset(record, 0);
        batchEnd = Math.min(range.to, readerOffset + BatchRecord.messageCount(record, 0));
        if (position >= batchEnd) {
            return false;
        }
        reader.open(record, 0);
        opened = range;
        mayHaveMarkers = range.mayHaveMarkers;
        return true;
    }
}

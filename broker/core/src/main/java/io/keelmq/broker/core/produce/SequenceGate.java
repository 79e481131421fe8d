package io.keelmq.broker.core.produce;

import io.keelmq.proto.batch.BatchRecord;
import java.nio.ByteBuffer;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/**
 * A master's decisions on idempotent producers' batches. It has no thread or clock.
 *
 * <p>A batch whose predecessor this log does not know may have overtaken one that was refused. Or the predecessor was
 * forgotten, lost in a forced election, or sent to a deleted topic of the same name. Storing it would reorder in the first
 * case, and refusing it would end the producer in the others. So it is put off once: a producer repeats its batches in
 * order, and if this one comes back with none before it, there is none.
 *
 * <p>One that is out of order is put off likewise before it is refused. That error has librdkafka send all its unanswered
 * batches again in a new epoch, and an earlier one that was only refused as a repeat would then be stored twice.
 */
public final class SequenceGate {
    private static final int MAX_PUT_OFF = 200_000;

    private record Stream(long producerId, short producerEpoch, long queue) {
        Stream(ByteBuffer batch) {
            this(BatchRecord.producerId(batch, 0), BatchRecord.producerEpoch(batch, 0), BatchRecord.queueId(batch, 0));
        }
    }

    private final QueueSequences sequences;

    /** The lowest sequence that was put off, since the last refusal that may have hit an earlier one. */
    private final SequencedMap<Stream, Integer> putOff = new LinkedHashMap<>();

    public SequenceGate(QueueSequences sequences) {
        this.sequences = sequences;
    }

    /**
     * {@code NEXT} is to be stored, and {@code UNKNOWN} to be sent again.
     *
     * @param lastLossyEpoch the last whose master may have lacked committed entries
     */
    public QueueSequences.Verdict admit(ByteBuffer batch, int lastLossyEpoch) {
        QueueSequences.Verdict verdict = sequences.judge(batch, lastLossyEpoch);
        if (verdict != QueueSequences.Verdict.UNKNOWN && verdict != QueueSequences.Verdict.OUT_OF_ORDER) {
            if (!putOff.isEmpty()) {
                putOff.remove(new Stream(batch));
            }
            return verdict;
        }
        Stream stream = new Stream(batch);
        int sequence = BatchRecord.baseSequence(batch, 0);
        if (putOff.remove(stream, sequence)) {
            return verdict == QueueSequences.Verdict.UNKNOWN ? QueueSequences.Verdict.NEXT : verdict;
        }
        putOff.merge(
                stream,
                sequence,
                (before, now) ->
                        QueueSequences.distance(before, now) < QueueSequences.distance(now, before) ? before : now);
        if (putOff.size() > MAX_PUT_OFF) {
            putOff.pollFirstEntry();
        }
        return QueueSequences.Verdict.UNKNOWN;
    }

    /** The batch was refused for another reason, so one that comes back behind it proves nothing. */
    public void onRefused(ByteBuffer batch) {
        putOff.remove(new Stream(batch));
    }

    /** Batches may have been refused unseen, or have gone to another master. */
    public void reset() {
        putOff.clear();
    }
}

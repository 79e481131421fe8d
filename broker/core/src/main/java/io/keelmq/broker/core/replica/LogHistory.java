package io.keelmq.broker.core.replica;

import io.keelmq.proto.wire.Limits;
import io.keelmq.store.EpochStart;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * A log's epochs at one moment, to judge offsets that may come from a history which an election has cut.
 *
 * <p>One process writes all of an epoch, on top of one history. So a shard's epochs form a tree, in which each log is a
 * path, and an {@link Origin} is true whichever broker told it.
 */
public final class LogHistory {
    /** Where an epoch began, and the epoch before it. */
    public record Origin(int epoch, int parent, long position) {}

    private static final Comparator<EpochStart> BY_EPOCH = Comparator.comparingInt(EpochStart::epoch);

    private final long logEnd;
    private final List<EpochStart> epochs;
    private final int lastLossyEpoch;

    /**
     * @param logEnd read before the epochs, so that it takes in none that they lack
     * @param lastLossyEpoch the last whose master may have lacked committed entries, as after a forced election, or 0
     */
    public LogHistory(long logEnd, List<EpochStart> epochs, int lastLossyEpoch) {
        this.logEnd = logEnd;
        this.epochs = epochs;
        this.lastLossyEpoch = lastLossyEpoch;
    }

    /** Whether an offset that was valid in this epoch may follow messages that are lost. */
    public boolean mayBeCut(int epoch) {
        return epoch > 0 && epoch < lastLossyEpoch;
    }

    /**
     * A position up to which this log is surely the one that held the epoch. It is exact if this log has the epoch, or
     * the origins lead back to one that it has. Otherwise the two may have parted anywhere, and it is 0.
     *
     * @param origins newest first
     */
    public long sharedEnd(int epoch, List<Origin> origins) {
        int ancestor = epoch;
        long leftAt = Long.MAX_VALUE;
        for (int i = 0; i < Math.min(origins.size(), Limits.MAX_EPOCH_ORIGINS); i++) {
            Origin origin = origins.get(i);
            if (origin.epoch() == ancestor && indexOf(ancestor) < 0) {
                ancestor = origin.parent();
                leftAt = origin.position();
            }
        }
        return indexOf(ancestor) < 0 ? 0 : Math.clamp(leftAt, 0, epochEnd(ancestor));
    }

    /** Where the first epoch after this one starts, or else the log's end. */
    public long epochEnd(int epoch) {
        int index = indexOf(epoch);
        int next = index < 0 ? -index - 1 : index + 1;
        return next < epochs.size() ? epochs.get(next).position() : logEnd;
    }

    /** The last of this log's epochs that is not after this one, or that itself if the log knows none. */
    public int epochAtOrBefore(int epoch) {
        int index = indexOf(epoch);
        return index >= -1 ? epoch : epochs.get(-index - 2).epoch();
    }

    /** Of the newest epochs, newest first. */
    public List<Origin> origins() {
        List<Origin> origins = new ArrayList<>();
        for (int i = epochs.size() - 1; i > 0 && origins.size() < Limits.MAX_EPOCH_ORIGINS; i--) {
            origins.add(new Origin(
                    epochs.get(i).epoch(),
                    epochs.get(i - 1).epoch(),
                    epochs.get(i).position()));
        }
        return origins;
    }

    private int indexOf(int epoch) {
        return Collections.binarySearch(epochs, new EpochStart(epoch, 0), BY_EPOCH);
    }
}

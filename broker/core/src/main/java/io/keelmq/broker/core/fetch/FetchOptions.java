package io.keelmq.broker.core.fetch;

import java.util.function.IntPredicate;

/**
 * What the cursors of one subscription have in common.
 *
 * @param tagBits batches that share no bit with these are skipped; 0 takes all
 * @param thresholdBytes the lag at which a queue moves to a slave, as with {@code thresholdMessages}
 * @param isUnreadable by topic id: whether it may have batches that the client is too old to decode
 */
public record FetchOptions(
        Mode mode, long tagBits, long thresholdBytes, long thresholdMessages, IntPredicate isUnreadable) {
    public enum Mode {
        /** On the master, until the lag passes a threshold. */
        LIVE,
        MASTER_ONLY,
        /** On a slave, until the lag is below half of both thresholds. */
        CATCH_UP,
        SLAVE_ONLY
    }

    boolean isForMaster() {
        return mode == Mode.LIVE || mode == Mode.MASTER_ONLY;
    }

    boolean countsMessages() {
        return thresholdMessages != Long.MAX_VALUE;
    }
}

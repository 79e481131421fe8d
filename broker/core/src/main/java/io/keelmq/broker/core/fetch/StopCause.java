package io.keelmq.broker.core.fetch;

import java.util.List;

/** Why a cursor stops. Only {@link Reason#LAGGING} has a threshold and slaves. */
public record StopCause(Reason reason, String message, long thresholdBytes, List<String> slaves) {
    public enum Reason {
        NOT_HERE,
        LAGGING,
        CAUGHT_UP,
        EXPIRED,
        LOST,
        TRUNCATED,
        TOPIC_DELETED,
        DAMAGED,
        DENIED
    }

    static final StopCause CAUGHT_UP = of(Reason.CAUGHT_UP, "");
    static final StopCause TOPIC_DELETED = of(Reason.TOPIC_DELETED, "the topic was deleted");
    static final StopCause EXPIRED = of(Reason.EXPIRED, "retention has dropped the messages at this offset");
    static final StopCause LOST = of(Reason.LOST, "the messages at this offset were damaged on every replica");
    static final StopCause PAST_THE_END = of(Reason.TRUNCATED, "the offset is past the end of the queue");
    static final StopCause CUT = of(Reason.TRUNCATED, "an election cut messages that had been read");
    static final StopCause WRONG_ROLE = of(Reason.NOT_HERE, "this broker is not in the role that was asked for");
    static final StopCause UNKNOWN_QUEUE = of(Reason.NOT_HERE, "this broker does not hold the queue");
    static final StopCause OLD_EPOCH = of(Reason.NOT_HERE, "the reader has seen a newer master than this broker");
    static final StopCause ASK_THE_MASTER = of(Reason.NOT_HERE, "this slave does not hold the offset");
    static final StopCause NO_ARCHIVE = of(Reason.NOT_HERE, "this broker cannot read the archive for now");
    static final StopCause OLD_CLIENT = of(
            Reason.DENIED,
            "the topic has batches in gzip or snappy or in transactions, which this SDK cannot read; upgrade it");
    static final StopCause STUCK = of(Reason.NOT_HERE, "this slave is far behind its master and is not advancing");

    static StopCause of(Reason reason, String message) {
        return new StopCause(reason, message, 0, List.of());
    }
}

package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.isolation.TransactionId;
import java.util.List;

/**
 * All that a coordinator knows of a transactional id: its producer, and its last transaction.
 *
 * @param previousEpoch the one that the producer had before it asked for a new one, or -1, by which it may ask again
 * @param shards the participants
 */
public record TransactionStatus(
        String name,
        String user,
        long producerId,
        short producerEpoch,
        short previousEpoch,
        int timeoutMillis,
        long serial,
        State state,
        List<String> shards,
        long startedMillis,
        long updatedMillis) {
    /** By their numbers in the log. */
    public enum State {
        EMPTY,
        OPEN,
        /** Decided, though some participants may not have heard. */
        COMMITTING,
        ABORTING,
        COMMITTED,
        ABORTED
    }

    boolean isEnding() {
        return state == State.COMMITTING || state == State.ABORTING;
    }

    boolean isUnfinished() {
        return state == State.OPEN || isEnding();
    }

    TransactionPeers.Outcome outcome() {
        return switch (state) {
            case OPEN -> TransactionPeers.Outcome.OPEN;
            case COMMITTING, COMMITTED -> TransactionPeers.Outcome.COMMITTED;
            case ABORTING, ABORTED -> TransactionPeers.Outcome.ABORTED;
            case EMPTY -> TransactionPeers.Outcome.UNKNOWN;
        };
    }

    TransactionId id(String coordinator) {
        return new TransactionId(name, user, coordinator, producerId, producerEpoch, serial);
    }

    TransactionStatus in(State next, long nowMillis) {
        return running(
                serial,
                next,
                next == State.COMMITTED || next == State.ABORTED ? List.of() : shards,
                startedMillis,
                nowMillis);
    }

    TransactionStatus running(long newSerial, State next, List<String> newShards, long started, long nowMillis) {
        return new TransactionStatus(
                name,
                user,
                producerId,
                producerEpoch,
                previousEpoch,
                timeoutMillis,
                newSerial,
                next,
                newShards,
                started,
                nowMillis);
    }

    /** Under the next epoch, which no producer has. Whatever is open aborts. */
    TransactionStatus fenced(short previous, long nowMillis) {
        return new TransactionStatus(
                name,
                user,
                producerId,
                (short) Math.min(Short.MAX_VALUE, producerEpoch + 1),
                previous,
                timeoutMillis,
                serial,
                state == State.OPEN ? State.ABORTING : state,
                shards,
                startedMillis,
                nowMillis);
    }
}

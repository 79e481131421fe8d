package io.keelmq.store.index;

/** Receives queues, in the order of their ids, each with the offset that its next message will get. */
@FunctionalInterface
public interface NextOffsets {
    void accept(long queueId, long nextOffset);
}

package io.keelmq.store;

import io.keelmq.store.log.Entry;
import java.nio.ByteBuffer;
import java.util.function.Supplier;

/** Lends the fuzzer the store's state without its files and threads, which would cost it most of its speed. */
public final class StateRoundTrip {
    private StateRoundTrip() {}

    /** Applies entries as a slave does, takes a snapshot, and restores that as a restart does. */
    public static void of(ByteBuffer entries, long startPosition, Supplier<LogState> brokers) {
        DerivedState state = new DerivedState(startPosition, brokers.get());
        for (int at = 0; at < entries.limit(); at += Entry.length(entries, at)) {
            long position = Entry.position(entries, at);
            state.beginEntry(
                    position,
                    position + Entry.length(entries, at),
                    Entry.epoch(entries, at),
                    Entry.appendTime(entries, at),
                    Entry.startsSegment(entries, at));
            state.applyRecords(Entry.payload(entries, at), position + Entry.payloadOffset(entries, at));
        }
        long end = startPosition + entries.limit();
        state.index.commit(end, _ -> {});
        DerivedState restored = new DerivedState(state.snapshot(end), brokers.get());
        if (restored.index.queueCount() != state.index.queueCount()) {
            throw new AssertionError("a snapshot lost a queue");
        }
    }
}

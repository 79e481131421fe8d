package io.keelmq.store.log;

import java.nio.ByteBuffer;

/** What the next entry takes over from the last. */
record Link(int crc, int epoch, long appendTime) {
    /** Before the first entry of an empty log. */
    static final Link NONE = new Link(0, 0, 0);

    static Link to(ByteBuffer entry, int at) {
        return new Link(Entry.crc(entry, at), Entry.epoch(entry, at), Entry.appendTime(entry, at));
    }
}

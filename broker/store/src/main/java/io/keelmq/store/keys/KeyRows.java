package io.keelmq.store.keys;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A bounded number of rows in memory, each a key's hash, a queue and an offset. It takes no heap before its first row. */
final class KeyRows {
    static final int ROW_BYTES = Integer.BYTES + 2 * Long.BYTES;

    /** Takes the rows with one hash, in the order in which they were added. */
    interface Visitor {
        /** Returns whether it wants more. */
        boolean visit(long queue, long offset) throws IOException;
    }

    private final int capacity;

    /** The hash above the row's number, so that sorting these keeps each key's rows in order. */
    private long[] order = {};

    private long[] queues = {};
    private long[] offsets = {};
    private int size;

    KeyRows(int capacity) {
        this.capacity = capacity;
    }

    /** The topic counts too, so that a key which is frequent in one does not slow lookups in another. */
    static int hash(int topicId, int keyCrc) {
        return keyCrc ^ (topicId * 0x9E3779B1);
    }

    int size() {
        return size;
    }

    int room() {
        return capacity - size;
    }

    void add(int hash, long queue, long offset) {
        if (size == order.length) {
            int grown = Math.min(capacity, Math.max(1024, 2 * size));
            order = Arrays.copyOf(order, grown);
            queues = Arrays.copyOf(queues, grown);
            offsets = Arrays.copyOf(offsets, grown);
        }
        order[size] = (long) hash << Integer.SIZE | size;
        queues[size] = queue;
        offsets[size++] = offset;
    }

    /** A pass over a million rows takes a millisecond, which is cheaper than a table that every message must update. */
    void search(int hash, Visitor visitor) throws IOException {
        for (int i = 0; i < size; i++) {
            if (hashAt(i) == hash && !visitor.visit(queues[(int) order[i]], offsets[(int) order[i]])) {
                return;
            }
        }
    }

    void sort() {
        Arrays.sort(order, 0, size);
    }

    int hashAt(int index) {
        return (int) (order[index] >> Integer.SIZE);
    }

    void write(int index, ByteBuffer out) {
        int row = (int) order[index];
        out.putInt(hashAt(index)).putLong(queues[row]).putLong(offsets[row]);
    }

    void clear() {
        size = 0;
    }
}

package io.keelmq.store.index;

/** Consecutive batches of one queue. A reader keeps one list and has every lookup refill it. */
public final class BatchList {
    private final long[] baseOffsets;
    private final long[] positions;
    private final long[] tagBits;
    private final long[] sizes;
    private int size;
    private long coldBefore;
    private long completeTo;

    public BatchList(int capacity) {
        baseOffsets = new long[capacity];
        positions = new long[capacity];
        tagBits = new long[capacity];
        sizes = new long[capacity];
    }

    public int size() {
        return size;
    }

    public long baseOffset(int index) {
        return baseOffsets[index];
    }

    /** How many offsets the batch takes. */
    public int count(int index) {
        return countOf(sizes[index]);
    }

    /** Where the batch record starts in the log. */
    public long position(int index) {
        return positions[index];
    }

    /** The length of the whole batch record. */
    public int length(int index) {
        return (int) (sizes[index] >>> 32);
    }

    public long tagBits(int index) {
        return tagBits[index];
    }

    /** The offset after the last batch of a list that is not empty. */
    public long nextOffset() {
        return baseOffset(size - 1) + count(size - 1);
    }

    /** After {@link Lookup#COLD}: the batch sought, if it is retained at all, starts below this position. */
    public long coldBefore() {
        return coldBefore;
    }

    /** After {@link Lookup#FOUND}: the queue's next batch after this list starts at or above this position. */
    public long completeTo() {
        return completeTo;
    }

    /** Length and message count in one word, as both memory and files hold them. */
    static long packSize(int length, int count) {
        return ((long) length << 32) | count;
    }

    static int countOf(long packedSize) {
        return (int) packedSize;
    }

    boolean isFull() {
        return size == baseOffsets.length;
    }

    void clear() {
        size = 0;
    }

    void add(long baseOffset, long position, long tags, long packedSize) {
        baseOffsets[size] = baseOffset;
        positions[size] = position;
        tagBits[size] = tags;
        sizes[size] = packedSize;
        size++;
        completeTo = position + length(size - 1);
    }

    /** Keeps the batches that start below an offset. */
    public void cutAtOffset(long offset) {
        while (size > 0 && baseOffset(size - 1) >= offset) {
            cutAt(size - 1);
        }
    }

    /** Keeps the batches before the one at an index. */
    void cutAt(int index) {
        size = index;
        completeTo = index == 0 ? 0 : position(index - 1) + length(index - 1);
    }

    void markCompleteTo(long position) {
        completeTo = Math.max(completeTo, position);
    }

    Lookup cold(long before) {
        size = 0;
        coldBefore = before;
        return Lookup.COLD;
    }
}

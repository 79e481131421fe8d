package io.keelmq.proto.batch;

import java.nio.ByteBuffer;

/** Zigzag variable-length integers, as Kafka's records use them. An int is written just as the equal long is. */
final class Varints {
    static final int MAX_INT_BYTES = 5;
    static final int MAX_LONG_BYTES = 10;

    private Varints() {}

    static int size(long value) {
        long zigzag = (value << 1) ^ (value >> 63);
        return (70 - Long.numberOfLeadingZeros(zigzag | 1)) / 7;
    }

    /** Returns the index after the last byte written. */
    static int put(ByteBuffer buffer, int at, long value) {
        long rest = (value << 1) ^ (value >> 63);
        int next = at;
        while ((rest & ~0x7FL) != 0) {
            buffer.put(next++, (byte) (rest | 0x80));
            rest >>>= 7;
        }
        buffer.put(next, (byte) rest);
        return next + 1;
    }
}

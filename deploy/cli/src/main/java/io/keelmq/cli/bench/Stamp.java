package io.keelmq.cli.bench;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * The start of a benchmark message's body.
 *
 * <pre>
 * 0   sequence    8 bytes, from 0
 * 8   due time    8 bytes of System.nanoTime(), or UNTIMED
 * </pre>
 */
final class Stamp {
    static final int BYTES = 2 * Long.BYTES;
    static final long UNTIMED = Long.MIN_VALUE;

    private static final VarHandle LONG = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

    private Stamp() {}

    static void write(byte[] body, long sequence, long dueNanos) {
        LONG.set(body, 0, sequence);
        LONG.set(body, Long.BYTES, dueNanos);
    }

    static long sequence(byte[] body) {
        return (long) LONG.get(body, 0);
    }

    static long dueNanos(byte[] body) {
        return (long) LONG.get(body, Long.BYTES);
    }
}

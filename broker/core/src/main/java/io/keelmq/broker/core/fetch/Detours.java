package io.keelmq.broker.core.fetch;

import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.TimeUnit;

/**
 * The queues that a master has sent one client to a slave for. A client that keeps coming back with nothing read cannot use
 * the slave, so the master then serves it for a while, which doubles each time. It has no clock.
 */
final class Detours {
    static final long FIRST_HOLD_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** A client may lose one answer, as when it seeks or rebalances meanwhile. */
    private static final int FREE_RETURNS = 1;

    private static final int MAX_DOUBLINGS = 5;
    private static final int MIN_REMEMBERED = 1_024;

    private static final class Detour {
        long offset;
        int returns;
        boolean held;
        long heldUntilNanos;
    }

    private final SequencedMap<Long, Detour> byQueue = new LinkedHashMap<>();
    private int mostCursors = MIN_REMEMBERED;

    /** Whether to send a lagging reader away now. The number of the client's cursors bounds what is remembered. */
    boolean allows(long queue, long offset, long nowNanos, int cursors) {
        Detour detour = byQueue.get(queue);
        if (detour == null) {
            detour = new Detour();
            byQueue.put(queue, detour);
            mostCursors = Math.max(mostCursors, cursors);
            if (byQueue.size() > mostCursors) {
                byQueue.pollFirstEntry();
            }
        } else if (detour.held) {
            detour.held = nowNanos - detour.heldUntilNanos < 0;
        } else if (offset != detour.offset) {
            detour.returns = 0;
        } else if (++detour.returns > FREE_RETURNS) {
            detour.held = true;
            detour.heldUntilNanos =
                    nowNanos + (FIRST_HOLD_NANOS << Math.min(MAX_DOUBLINGS, detour.returns - FREE_RETURNS - 1));
        }
        detour.offset = offset;
        return !detour.held;
    }

    void onCaughtUp(long queue) {
        if (!byQueue.isEmpty()) {
            byQueue.remove(queue);
        }
    }
}

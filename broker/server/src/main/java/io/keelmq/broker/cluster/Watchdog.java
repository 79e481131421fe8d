package io.keelmq.broker.cluster;

/**
 * Tells whether another thread has stopped making progress. It counts its own thread's ticks and reads no clock, so a
 * pause of the whole process, which stops both threads, is never taken for that.
 */
final class Watchdog {
    private final int mostIdleTicks;

    private long lastProgress;
    private long idleTicks;
    private volatile boolean stuck;

    Watchdog(int mostIdleTicks) {
        this.mostIdleTicks = mostIdleTicks;
    }

    /** Takes a count that the watched thread keeps raising. One thread calls it. */
    void tick(long progress) {
        idleTicks = progress == lastProgress ? idleTicks + 1 : 0;
        lastProgress = progress;
        stuck = idleTicks > mostIdleTicks;
    }

    /** Any thread. */
    boolean isStuck() {
        return stuck;
    }
}

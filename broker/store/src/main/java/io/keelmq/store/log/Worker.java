package io.keelmq.store.log;

import java.io.IOException;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/** A background thread of the log, which repeats one step. It is never interrupted, for that would close channels. */
final class Worker {
    interface Step {
        /** Does some work, and returns the nanoseconds until it should run again if nobody wakes it. */
        long run() throws IOException;
    }

    private final ReentrantLock turn = new ReentrantLock(true);
    private final Thread thread;
    private volatile boolean woken;
    private volatile boolean stopping;

    Worker(String name, Step step, Consumer<Throwable> onFailure) {
        thread = Thread.ofPlatform().name(name).daemon().unstarted(() -> {
            try {
                repeat(step);
            } catch (Throwable e) {
                onFailure.accept(e);
            }
        });
    }

    void start() {
        thread.start();
    }

    void wake() {
        if (!woken) {
            woken = true;
            LockSupport.unpark(thread);
        }
    }

    /** Waits for the step in progress, and holds back the next until {@link #resume}. */
    void pause() {
        turn.lock();
    }

    void resume() {
        turn.unlock();
    }

    /** When this returns, no step is running and none will. */
    void stop() {
        stopping = true;
        pause();
        resume();
        wake();
    }

    private void repeat(Step step) throws IOException {
        while (true) {
            long idleNanos;
            turn.lock();
            try {
                woken = false;
                if (stopping) {
                    return;
                }
                idleNanos = step.run();
            } finally {
                turn.unlock();
            }
            if (!woken) {
                LockSupport.parkNanos(this, idleNanos);
            }
        }
    }
}

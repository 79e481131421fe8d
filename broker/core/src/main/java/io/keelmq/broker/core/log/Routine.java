package io.keelmq.broker.core.log;

import static java.util.Objects.requireNonNull;

import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileSystemException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A thread that does rounds of slow work in the background, and may wait for the disk, the log thread or a peer. A round
 * that fails is reported once, and made again. Its work must use no file channel that another thread shares, since it is
 * interrupted to stop it.
 */
public final class Routine implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Routine.class);
    private static final Duration AFTER_FAILURE = Duration.ofSeconds(1);
    private static final long MAX_WAIT_SECONDS = 60;

    public interface Round {
        /** Returns how long to pause before the next. */
        Duration run() throws IOException, InterruptedException;
    }

    public interface Step {
        /** Returns whether there was anything to do. */
        boolean run() throws IOException, InterruptedException;
    }

    private final String job;
    private final Thread thread;
    private final Semaphore wakeUps = new Semaphore(0);
    private volatile String trouble = "";
    private volatile boolean closed;
    private boolean yields = true;

    /** {@code job} completes "Cannot ...". */
    public Routine(String name, String job, Round round) {
        this.job = job;
        thread = Thread.ofPlatform().name(name).daemon().unstarted(() -> run(round));
    }

    /** Waits for a step on another thread, and throws what that failed with. */
    public static <T> T await(CompletableFuture<T> step) throws IOException, InterruptedException {
        try {
            return step.get(MAX_WAIT_SECONDS, TimeUnit.SECONDS);
        } catch (ExecutionException e) {
            throw new IOException(ColdPool.causeOf(requireNonNull(e.getCause())).getMessage(), e);
        } catch (TimeoutException e) {
            throw new IOException("a step had no answer within " + MAX_WAIT_SECONDS + " s", e);
        }
    }

    public void start() {
        thread.start();
    }

    /** As {@link #start}, for work that must be on time, and so does not give way to live traffic. */
    public void startInForeground() {
        yields = false;
        start();
    }

    /** Ends the present pause, or the next. */
    public void wake() {
        wakeUps.release();
    }

    /** Why the last round failed, or the empty string. */
    public String trouble() {
        return trouble;
    }

    @Override
    public void close() {
        closed = true;
        thread.interrupt();
        try {
            if (thread.isAlive() && !thread.join(Duration.ofSeconds(5))) {
                LOG.warn("Stopping without waiting any longer to {}", job);
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void run(Round round) {
        if (yields) {
            ColdPool.yieldToLiveTraffic();
        }
        try {
            while (!closed) {
                if (wakeUps.tryAcquire(attempt(round).toNanos(), TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            }
        } catch (InterruptedException e) {
            LOG.debug("No longer trying to {}", job);
        }
    }

    private Duration attempt(Round round) throws InterruptedException {
        try {
            Duration pause = round.run();
            trouble = "";
            return pause;
        } catch (IOException | RuntimeException e) {
            boolean isBug = e instanceof RuntimeException && !(e instanceof UncheckedIOException);
            boolean isRoleChange = e.getCause() instanceof ExecutionException step
                    && ColdPool.causeOf(requireNonNull(step.getCause())) instanceof ProblemException refusal
                    && refusal.code() == ProblemCode.NOT_MASTER;
            String reason = e instanceof FileSystemException || isBug ? e.toString() : String.valueOf(e.getMessage());
            if (trouble.isEmpty() && !closed && !isRoleChange) {
                LOG.atWarn().setCause(isBug ? e : null).log("Cannot {}, and will keep trying: {}", job, reason);
            }
            trouble = reason;
            return AFTER_FAILURE;
        }
    }
}

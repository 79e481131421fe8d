package io.keelmq.store;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One kind of disk work that the log thread hands to the index thread and polls. At most one run is under way. A run
 * that the disk refuses is reported once and may be started again, since all such work can wait.
 */
final class BackgroundJob {
    private static final Logger LOG = LoggerFactory.getLogger(BackgroundJob.class);

    @FunctionalInterface
    interface Work {
        void run() throws IOException;
    }

    private final String name;
    private final Executor executor;
    private final Consumer<Throwable> onFatal;
    private CompletableFuture<Boolean> run = CompletableFuture.completedFuture(false);
    private volatile boolean failing;

    BackgroundJob(String name, Executor executor, Consumer<Throwable> onFatal) {
        this.name = name;
        this.executor = executor;
        this.onFatal = onFatal;
    }

    /** Starts a run, unless one is under way or has a success that was not taken. */
    void start(Work work) {
        if (!run.getNow(true)) {
            run = CompletableFuture.supplyAsync(() -> attempt(work), executor);
        }
    }

    /** True once for each run that succeeded. */
    boolean takeSuccess() {
        boolean succeeded = run.getNow(false);
        if (succeeded) {
            run = CompletableFuture.completedFuture(false);
        }
        return succeeded;
    }

    void await() {
        run.join();
    }

    /** Waits for the run under way, and forgets its outcome. */
    void finish() {
        await();
        takeSuccess();
    }

    private boolean attempt(Work work) {
        try {
            work.run();
            failing = false;
            return true;
        } catch (IOException e) {
            if (!failing) {
                LOG.warn("Could not {}, and will keep trying: {}", name, e.toString());
            }
            failing = true;
        } catch (RuntimeException | Error e) {
            onFatal.accept(e);
        }
        return false;
    }
}

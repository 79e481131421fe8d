package io.keelmq.store.log;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Blows at the first failed write or fsync. The kernel may have dropped the pages that it could not write, so a retry
 * could succeed and prove nothing: the log takes no more.
 */
final class Fuse {
    private final LogListener listener;
    private final AtomicReference<@Nullable Throwable> cause = new AtomicReference<>();

    Fuse(LogListener listener) {
        this.listener = listener;
    }

    void blow(Throwable failure) {
        if (cause.compareAndSet(null, failure)) {
            listener.onFatal(failure);
        }
    }

    /** Blows, and returns what the caller should throw. */
    UncheckedIOException blown(IOException failure) {
        blow(failure);
        return new UncheckedIOException(failure.getMessage(), failure);
    }

    boolean isBlown() {
        return cause.get() != null;
    }

    void check() {
        Throwable failure = cause.get();
        if (failure != null) {
            throw new UncheckedIOException(new IOException("the CommitLog has failed: " + failure, failure));
        }
    }
}

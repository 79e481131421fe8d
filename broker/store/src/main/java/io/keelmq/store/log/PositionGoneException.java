package io.keelmq.store.log;

import java.io.IOException;

/** The bytes asked for are not in the log: they expired, were truncated or were never written. */
public final class PositionGoneException extends IOException {
    PositionGoneException(long from, long to, long start, long end) {
        super("positions " + from + " to " + to + " are gone from the CommitLog, which holds " + start + " to " + end);
    }
}

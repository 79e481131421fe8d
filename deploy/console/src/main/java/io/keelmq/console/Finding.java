package io.keelmq.console;

import io.keelmq.client.GroupStatus;
import org.jspecify.annotations.Nullable;

/**
 * One thing that an operator should know, and what to do about it.
 *
 * @param queue the queue that it is about, if the group stands still on one message there
 */
record Finding(Level level, String title, String detail, GroupStatus.@Nullable Queue queue) {
    /** The worst first. The names are also those of Bootstrap's colours. */
    enum Level {
        DANGER,
        WARNING,
        INFO,
        SUCCESS
    }

    static Finding danger(String title, String detail) {
        return new Finding(Level.DANGER, title, detail, null);
    }

    static Finding warning(String title, String detail) {
        return new Finding(Level.WARNING, title, detail, null);
    }

    static Finding info(String title, String detail) {
        return new Finding(Level.INFO, title, detail, null);
    }

    static Finding success(String title, String detail) {
        return new Finding(Level.SUCCESS, title, detail, null);
    }

    Finding about(GroupStatus.Queue stuck) {
        return new Finding(level, title, detail, stuck);
    }
}

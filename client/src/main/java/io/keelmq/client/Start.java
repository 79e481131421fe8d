package io.keelmq.client;

import static java.util.Objects.requireNonNull;

import java.time.Instant;

/** A place in every queue, such as where reading starts. */
public sealed interface Start {
    /** The oldest message that is still retained. */
    static Start earliest() {
        return new Earliest();
    }

    /** Just after the newest committed message. */
    static Start latest() {
        return new Latest();
    }

    /** The first message that a broker stored at or after this time, or the queue's end if there is none. */
    static Start at(Instant time) {
        return new At(time);
    }

    /** See {@link Start#earliest()}. */
    record Earliest() implements Start {}

    /** See {@link Start#latest()}. */
    record Latest() implements Start {}

    /** See {@link Start#at}. */
    record At(Instant time) implements Start {
        public At {
            requireNonNull(time, "time");
        }
    }
}

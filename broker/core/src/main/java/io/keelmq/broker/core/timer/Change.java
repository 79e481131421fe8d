package io.keelmq.broker.core.timer;

import org.jspecify.annotations.Nullable;

/**
 * What a user asks for a message with an id. Each kind is safe to repeat.
 *
 * @param millis the new time, for a rescheduling
 */
public record Change(Kind kind, int topicId, String id, long millis) {
    public enum Kind {
        CANCEL,
        RESCHEDULE,
        COMMIT,
        ROLL_BACK
    }

    public enum Outcome {
        DONE,
        ALREADY_DELIVERED,
        ALREADY_CANCELLED,
        UNKNOWN
    }

    /** The time is when the message ended, or 0 if it had not. */
    public record Answer(Outcome outcome, long endedMillis) {
        public static final Answer DONE = new Answer(Outcome.DONE, 0);
    }

    public TimerId timerId() {
        return TimerId.of(topicId, kind == Kind.COMMIT || kind == Kind.ROLL_BACK, id);
    }

    /** Whether it writes the message again, and so is refused whenever a send would be. */
    public boolean writesMessage() {
        return kind == Kind.COMMIT || kind == Kind.RESCHEDULE;
    }

    /** For a message that is pending. */
    public Decision decide(Timer timer, TimerRecord message, long nowMillis) {
        return switch (kind) {
            case CANCEL, ROLL_BACK -> Decision.cancel(timer, message, nowMillis);
            case RESCHEDULE -> Decision.move(timer, message, millis);
            case COMMIT -> Decision.deliver(timer, message, nowMillis);
        };
    }

    /** For one that is not. */
    public Answer answer(TimerIndex.@Nullable Standing standing) {
        if (!(standing instanceof TimerIndex.Ended ended)) {
            return new Answer(Outcome.UNKNOWN, 0);
        }
        if (kind != Kind.RESCHEDULE && ended.delivered() == (kind == Kind.COMMIT)) {
            return new Answer(Outcome.DONE, ended.millis());
        }
        return new Answer(ended.delivered() ? Outcome.ALREADY_DELIVERED : Outcome.ALREADY_CANCELLED, ended.millis());
    }
}

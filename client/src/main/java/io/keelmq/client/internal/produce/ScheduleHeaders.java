package io.keelmq.client.internal.produce;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.Message;
import io.keelmq.proto.batch.Schedule;
import org.jspecify.annotations.Nullable;

/** A schedule travels to the broker in a message's headers. */
final class ScheduleHeaders {
    private ScheduleHeaders() {}

    /** For a dead letter, whose original may have been stored with such headers before they meant anything. */
    static Message without(Message message) {
        return message.isDeferred() ? MessageCopy.of(message, name -> !Schedule.HEADERS.contains(name)) : message;
    }

    /** Throws what the broker would refuse the message for, going by this machine's clock. */
    static void check(Message message) {
        if (message.isDeferred()) {
            try {
                Schedule.of(message.headers(), System.currentTimeMillis());
            } catch (IllegalArgumentException e) {
                throw new InvalidRequestException(String.valueOf(e.getMessage()));
            }
        }
    }

    /** What chooses the queue: the key, or else the id, so that a message meets the one that it replaces. */
    static byte @Nullable [] routingKey(Message message) {
        if (message.key() != null || !message.isDeferred()) {
            return message.key();
        }
        byte[] id = message.headers().get(Schedule.SCHEDULE_ID);
        return id != null ? id : message.headers().get(Schedule.PREPARED_ID);
    }
}

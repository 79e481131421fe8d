package io.keelmq.client;

import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * Lists and changes the messages that wait: for their time, or for a commit. Every method blocks, waits out a failover
 * for up to the client's request timeout, and is safe to repeat after a {@link KeelException}. It is safe for many
 * threads. A message is known here once its send has completed.
 */
public interface Schedules {
    /** Up to {@code max} of a topic's scheduled messages, the soonest first. */
    List<PendingMessage> list(String topic, int max);

    /** As {@link #list(String, int)}, for those that are due at or after a time. */
    List<PendingMessage> list(String topic, Instant from, int max);

    /** How many of a topic's messages are scheduled. */
    long count(String topic);

    /** Cancels the message with this {@link Message.Builder#scheduleId schedule id}. After {@code DONE} it never arrives. */
    ScheduleOutcome cancel(String topic, String id);

    /** Gives a scheduled message another time. */
    ScheduleOutcome reschedule(String topic, String id, Instant time);

    /** Gives a scheduled message another delay, counted from now. */
    ScheduleOutcome reschedule(String topic, String id, Duration delay);

    /** Up to {@code max} of a topic's {@link Producer#prepare prepared} messages, the oldest first. */
    List<PendingMessage> listPrepared(String topic, int max);

    /** Delivers a prepared message. After {@code DONE} it is in its queue, once, however often this is called. */
    ScheduleOutcome commit(String topic, String id);

    /** Discards a prepared message. */
    ScheduleOutcome rollBack(String topic, String id);

    /**
     * Until it or the client is closed, asks the resolver about each of the topic's prepared messages that has waited
     * this long, whoever sent it. Choose a time after which the sender's own work has surely ended.
     */
    PreparedResolver.Registration resolvePrepared(String topic, Duration after, PreparedResolver resolver);
}

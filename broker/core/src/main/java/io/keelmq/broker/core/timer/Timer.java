package io.keelmq.broker.core.timer;

/**
 * A pending message, as the index knows it. The position of its {@link TimerRecord} is its identity.
 *
 * @param millis when it is due, or when it was prepared
 */
public record Timer(int topicId, boolean prepared, long millis, long position, int length) {}

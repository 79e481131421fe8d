package io.keelmq.client;

/**
 * How a reset moves a group in one queue.
 *
 * @param topic the topic's name
 * @param queue the queue's number
 * @param from the next offset before the reset
 * @param to the next offset after it
 */
public record OffsetReset(String topic, int queue, long from, long to) {}

package io.keelmq.client;

/**
 * Where a message was stored.
 *
 * @param topic the topic's name
 * @param queue the queue's number in the topic, from 0
 * @param offset the message's number in the queue, from 0; -1 for a scheduled or prepared message, which has none yet
 */
public record Receipt(String topic, int queue, long offset) {}

package io.keelmq.broker.core.isolation;

/**
 * One transaction, as its coordinator names it to the participants.
 *
 * @param name the transactional id, under which a producer runs one transaction after another
 * @param user the only one who may write in it
 * @param coordinator a shard
 * @param serial greater for each of the producer's transactions, so that a late message about one cannot touch the next
 */
public record TransactionId(
        String name, String user, String coordinator, long producerId, short producerEpoch, long serial) {}

package io.keelmq.client;

import java.util.Map;
import java.util.Set;

/**
 * A group member whose caller polls and commits. Nothing is committed otherwise, so whatever was polled and not
 * committed is delivered again to the queue's next owner.
 *
 * <p>Once polling has begun, queues leave only inside {@link #poll}: committing before each poll is enough for a
 * rebalance to repeat no message.
 *
 * <p>A member that does not poll within {@link Consumer.Builder#drainTimeout} loses the queues it was asked for.
 */
public interface PollingConsumer extends MessageSource {
    /**
     * Commits all that has been polled, and waits until that is durable. A queue that turns out to have passed to
     * another member is left out, and goes to {@link RebalanceListener#onLost}. A queue from which an open
     * {@link Transaction} has consumed does not move, nor does any between an abort and the next poll.
     *
     * @throws UnavailableException if a shard's master cannot be reached in time
     */
    void commit();

    /**
     * As {@link #commit()}, with the next offset to read in each queue. A committed offset never goes back.
     *
     * @throws InvalidRequestException if this member does not hold one of the queues
     */
    void commit(Map<TopicQueue, Long> offsets);

    /** The queues that this member holds now. */
    Set<TopicQueue> assignment();

    /**
     * Leaves the group, after calling {@link RebalanceListener#onRevoked} on this thread. It commits nothing itself. A
     * listener that commits there needs the polling thread to have finished with its last poll.
     */
    @Override
    void close();
}

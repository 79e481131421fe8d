package io.keelmq.client;

/**
 * Sends to any topics and commits consumed messages, all or nothing. Consumers see none of it before it has committed.
 *
 * <pre>{@code
 * try (Transaction transaction = producer.beginTransaction()) {
 *     transaction.send(invoice);
 *     transaction.consumed(order);
 *     transaction.commit();
 * }
 * }</pre>
 *
 * <p>Its messages stay in this process until {@link #commit}, and are always stored at {@link Durability#DISK}. It may have
 * 8 MiB for each shard. A method that throws has ended the transaction.
 */
public interface Transaction extends AutoCloseable {
    /** Copies the message in. If it is scheduled, too large or for an unknown topic, {@link #commit} aborts and says so. */
    void send(Message message);

    /**
     * Has the commit move the message's group past it, and past all before it in its queue. If the transaction does not
     * commit, its consumer delivers the message again. A handler must commit before it returns, and a polling
     * consumer before it seeks in that queue.
     *
     * @param message from a {@link Consumer} or a {@link PollingConsumer}
     */
    void consumed(ReceivedMessage message);

    /**
     * Returns once the transaction has committed. It retries through a failover, for the producer's send timeout.
     *
     * @throws TransactionAbortedException if it has not committed, and never will
     * @throws TransactionUnknownException if the cluster could not be asked which
     */
    void commit();

    /** Aborts the transaction, unless it has ended. */
    @Override
    void close();
}

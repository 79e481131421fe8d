package io.keelmq.client;

/**
 * Reads queues on its own: it belongs to no group, and the cluster keeps no offsets for it. Use one to replay, or one
 * in each process to broadcast.
 *
 * <pre>{@code
 * try (Reader replay = keel.reader().subscribe("orders").startFrom(Start.at(yesterday)).until(Start.latest()).build()) {
 *     while (!replay.isAtEnd()) {
 *         replay.poll(Duration.ofSeconds(1)).forEach(this::audit);
 *     }
 * }
 * }</pre>
 */
public interface Reader extends MessageSource {
    /** Moves every queue. The place is fixed by the time this returns. */
    void seek(Start start);

    /** Builds a {@link Reader}, which needs at least one topic, prefix or queue. */
    interface Builder extends ReadOptions<Builder> {
        /** Adds a single queue. */
        Builder assign(TopicQueue queue);

        /** Adds a single queue, to be read from this offset whatever {@link #startFrom} says. */
        Builder assign(TopicQueue queue, long offset);

        /**
         * Starts reading. Start and end are fixed by the time this returns, so a reader from {@link Start#latest()}
         * sees all that is sent afterwards. Unless {@link #until} is set, a shard that has no master is not waited
         * for: its queues appear in {@link #positions} when it has one.
         *
         * @throws UnknownTopicException if a topic does not exist
         * @throws UnavailableException if a shard's master cannot be asked in time
         */
        Reader build();
    }
}

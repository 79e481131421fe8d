package io.keelmq.client;

import static java.util.Objects.requireNonNull;

import io.keelmq.proto.batch.Schedule;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * Sends messages. It is safe for many threads, and one is enough for all topics.
 *
 * <p>A message leaves at once when the producer is idle, and is batched with others while earlier ones are on their
 * way. The producer retries by itself, through a failover too, without duplicating or reordering messages in a queue.
 */
public interface Producer extends AutoCloseable {
    /**
     * Copies the message into the buffer and returns. It blocks only while the buffer is full.
     *
     * <p>The future completes normally only once the message is as durable as this producer asks. Every failure,
     * closing included, comes through it as a {@link KeelException}. The futures of one queue's stored messages
     * complete in order, on the producer's own callback thread: a callback may send, but must not wait for a send.
     * Cancelling a future does not recall its message.
     */
    CompletableFuture<Receipt> send(Message message);

    /** Begins a transaction that times out after a minute. Any number of threads may each have one. */
    Transaction beginTransaction();

    /** Begins a transaction that aborts unless it commits within this time, which is at most 15 minutes. */
    Transaction beginTransaction(Duration timeout);

    /**
     * Settles a transaction whose commit threw {@link TransactionUnknownException}: if it has not committed, it now never will.
     * The cluster remembers for a week.
     *
     * @throws UnavailableException if its shard still cannot be reached
     */
    TransactionOutcome outcomeOf(String transactionId);

    /**
     * As {@link #send}, but the message stays invisible until {@link Schedules#commit} is called with this id. Wait for
     * the future before doing the work that the message tells of.
     */
    default CompletableFuture<Receipt> prepare(String id, Message message) {
        return send(message.toBuilder().header(Schedule.PREPARED_ID, id).build());
    }

    /**
     * Waits until every earlier send has succeeded or failed.
     *
     * @throws KeelException once, if a send has failed and no caller has seen that: by waiting for its future, or by
     *     giving it a callback that takes failures, such as {@code whenComplete}
     */
    void flush();

    /** Refuses further sends, and then waits and throws as {@link #flush} does. */
    @Override
    void close();

    /** Builds a {@link Producer}. The defaults suit messages that must not be lost. */
    final class Builder {
        private static final long MIN_BUFFER_BYTES = 64 << 10;

        /** Makes the producer, so that this package's types need not know the class that implements them. */
        interface Factory {
            Producer create(Durability durability, Compression compression, long bufferBytes, Duration sendTimeout);
        }

        private final Factory factory;
        private Durability durability = Durability.DISK;
        private Compression compression = Compression.NONE;
        private long bufferBytes = 32 << 20;
        private Duration sendTimeout = Duration.ofSeconds(30);

        Builder(Factory factory) {
            this.factory = factory;
        }

        /** When a send is acknowledged. The default is {@link Durability#DISK}. */
        public Builder durability(Durability durability) {
            this.durability = requireNonNull(durability, "durability");
            return this;
        }

        /** The default is {@link Compression#NONE}. */
        public Builder compression(Compression compression) {
            this.compression = requireNonNull(compression, "compression");
            return this;
        }

        /**
         * The most bytes of unfinished sends to hold, over all queues. The default is 32 MiB. A message that is larger
         * than the buffer is let in alone.
         */
        public Builder bufferBytes(long bufferBytes) {
            if (bufferBytes < MIN_BUFFER_BYTES) {
                throw new IllegalArgumentException(
                        "a buffer of " + bufferBytes + " bytes is too small; give at least " + MIN_BUFFER_BYTES);
            }
            this.bufferBytes = bufferBytes;
            return this;
        }

        /**
         * How long a buffered message is retried before it fails. Waiting for room in the buffer, and for the first
         * lookup of a topic, each have the same limit. The default is 30 seconds.
         */
        public Builder sendTimeout(Duration sendTimeout) {
            this.sendTimeout = Timeouts.check("send timeout", sendTimeout);
            return this;
        }

        public Producer build() {
            return factory.create(durability, compression, bufferBytes, sendTimeout);
        }
    }
}

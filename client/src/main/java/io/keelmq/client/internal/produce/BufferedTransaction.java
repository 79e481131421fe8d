package io.keelmq.client.internal.produce;

import io.keelmq.client.ClosedException;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.client.TransactionUnknownException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.cluster.Tracing;
import io.keelmq.client.internal.read.MessagePlace;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.batch.Partitioner;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A {@link Transaction}, which gathers one request for each shard until it is committed. */
final class BufferedTransaction implements Transaction {
    private final Cluster cluster;
    private final ProducerConfig config;
    private final TransactionSessions sessions;
    private final Duration timeout;
    private final Deadline deadline;
    private final java.util.function.Consumer<BufferedTransaction> onEnd;

    /** The first is that of the coordinator. */
    private final Map<String, TransactionPart> parts = new LinkedHashMap<>();

    /** One route of each topic, and one queue for its messages without a key. */
    private final Map<String, TopicRoute> routes = new HashMap<>();

    private final Map<String, Integer> keylessQueues = new HashMap<>();
    private @Nullable KeelException refusal;
    private boolean ended;
    private boolean committed;
    private boolean unknown;

    BufferedTransaction(
            Cluster cluster,
            ProducerConfig config,
            TransactionSessions sessions,
            Duration timeout,
            java.util.function.Consumer<BufferedTransaction> onEnd) {
        this.cluster = cluster;
        this.config = config;
        this.sessions = sessions;
        this.timeout = timeout;
        this.onEnd = onEnd;
        deadline = Deadline.after(timeout);
    }

    @Override
    public synchronized void send(Message given) {
        endOnFailure(() -> {
            // A refusal waits for the commit, by when the caller has named what it consumed, and must be given again.
            try {
                if (refusal == null) {
                    add(given);
                }
            } catch (KeelException e) {
                refusal = e;
            }
        });
    }

    private void add(Message given) {
        if (given.isDeferred()) {
            throw new InvalidRequestException("a transaction may not schedule or prepare a message; send it outside");
        }

        Message message = traced(MessageCopy.withoutMarkers(given));
        TopicRoute topic = routes.computeIfAbsent(message.topic(), name -> {
            try {
                return cluster.topic(name);
            } catch (IllegalArgumentException badName) {
                throw new InvalidRequestException(String.valueOf(badName.getMessage()));
            }
        });
        int queue = queueFor(topic, message);
        partOf(topic.shardOf(queue)).add(topic, queue, message);
    }

    @Override
    public synchronized void consumed(ReceivedMessage message) {
        // First, so that the consumer goes back to the message even if this transaction has ended already.
        MessagePlace place;
        try {
            place = MessagePlace.of(message);
        } catch (InvalidRequestException e) {
            close();
            throw e;
        }
        place.progress().take(place.offset());
        if (ended) {
            place.progress().aborted();
        }
        endOnFailure(() -> partOf(place.progress().shard).add(place));
    }

    @Override
    public synchronized void commit() {
        if (committed) {
            return;
        }
        endOnFailure(() -> {
            KeelException refused = refusal;
            if (refused != null) {
                throw new TransactionAbortedException(
                        "the transaction is aborted: " + refused.getMessage(), refused.isRetriable(), refused);
            } else if (hasTimedOut()) {
                throw timedOut();
            } else if (!parts.values().stream().allMatch(TransactionPart::consumesInOrder)) {
                throw new TransactionAbortedException(
                        "the transaction is aborted, as its consumer has gone back, or it would pass over an earlier message whose own has not committed; the consumer delivers them again",
                        true,
                        null);
            } else if (parts.values().stream().anyMatch(TransactionPart::consumes) && HandlerSends.isAnyLost()) {
                throw new TransactionAbortedException(
                        "the transaction is aborted, as a send that the handler made before it has failed", true, null);
            }
            if (!parts.isEmpty()) {
                parts.values().forEach(part -> part.seal(config.codec()));
                sessions.commit(List.copyOf(parts.values()), (int)
                        Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadline.remainingNanos())));
            }
            committed = true;
            close();
        });
    }

    @Override
    public synchronized void close() {
        if (!ended) {
            ended = true;
            parts.values().forEach(part -> part.end(committed));
            parts.clear();
            onEnd.accept(this);
        }
    }

    /** From any thread. */
    boolean hasTimedOut() {
        return deadline.remainingNanos() == 0;
    }

    private void endOnFailure(Runnable step) {
        if (ended) {
            throw committed || unknown
                    ? new ClosedException("the transaction has ended; begin another")
                    : hasTimedOut()
                            ? timedOut()
                            : new TransactionAbortedException(
                                    "the transaction has been aborted; begin another", false, null);
        }
        try {
            step.run();
        } catch (RuntimeException | Error e) {
            unknown = e instanceof TransactionUnknownException;
            close();
            throw e;
        }
    }

    private TransactionAbortedException timedOut() {
        return new TransactionAbortedException(
                "the transaction is aborted, as it was not committed within " + Deadline.describe(timeout), true, null);
    }

    private TransactionPart partOf(String shard) {
        return parts.computeIfAbsent(shard, TransactionPart::new);
    }

    private int queueFor(TopicRoute topic, Message message) {
        byte[] key = message.key();
        return message.queue()
                .orElseGet(() -> key != null
                        ? Partitioner.queueFor(key, topic.queues())
                        : keylessQueues.computeIfAbsent(topic.name(), name -> anyQueue(topic)));
    }

    /** On a shard that the transaction has already, if possible, since one shard commits in one round trip. */
    private int anyQueue(TopicRoute topic) {
        List<Placement> placements = new ArrayList<>(topic.placements());
        Collections.shuffle(placements, ThreadLocalRandom.current());
        Placement best = Collections.max(
                placements,
                Comparator.comparing((Placement each) -> parts.containsKey(each.getShard()))
                        .thenComparing(each -> cluster.routes().master(each.getShard()) != null));
        return best.getFirstQueue() + ThreadLocalRandom.current().nextInt(best.getCount());
    }

    /** Its span ends at once, since only the commit sends anything. */
    private Message traced(Message message) {
        Tracing tracing = cluster.tracing();
        if (tracing == null) {
            return message;
        }
        Tracing.Send send = tracing.beginSend(message);
        send.end().accept(null);
        return send.message();
    }
}

package io.keelmq.client.internal.produce;

import io.keelmq.client.BufferFullException;
import io.keelmq.client.ClosedException;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Receipt;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionOutcome;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.RouteTable;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.cluster.Tracing;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.batch.Partitioner;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.wire.Limits;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds each message its queue, and encodes it into the open request of that queue's shard. */
@SuppressWarnings("FutureReturnValueIgnored")
public final class BatchingProducer implements Producer, Cluster.Sender {
    private static final Duration TRANSACTION_TIMEOUT = Duration.ofMinutes(1);
    private static final int MAX_OPEN_TRANSACTIONS = 1_000;

    private final Cluster cluster;
    private final ProducerConfig config;
    private final SendBuffer buffer;
    private final Callbacks callbacks;
    private final ThreadPoolExecutor compressor = Cluster.threads("keelmq-compressor", 2);
    private final Shards shards = new Shards();
    private final TransactionSessions sessions;
    private final Set<BufferedTransaction> transactions = ConcurrentHashMap.newKeySet();
    /** Seeded here, because an event loop must not wait for entropy. */
    private final SplittableRandom producerIds = new SplittableRandom(new SecureRandom().nextLong());

    // All below are added to only under the buffer's lock.
    private final Map<String, ShardSender> senders = new ConcurrentHashMap<>();
    private final Map<String, QueueRotation> rotations = new ConcurrentHashMap<>();
    /** For each shard, what completes when it next has no master. */
    private final Map<String, CompletableFuture<Void>> outages = new ConcurrentHashMap<>();

    private final TopicHolds holds;
    private volatile boolean closing;

    /** A producer that is closed along with the client. */
    public static Producer open(Cluster cluster, ProducerConfig config) {
        return cluster.adopt(new BatchingProducer(cluster, config));
    }

    private BatchingProducer(Cluster cluster, ProducerConfig config) {
        this.cluster = cluster;
        this.config = config;
        buffer = new SendBuffer(config.bufferBytes(), config.sendTimeout());
        callbacks = new Callbacks(buffer, cluster.meters());
        holds = new TopicHolds(cluster, config.sendTimeout(), buffer.lock, shards);
        sessions = new TransactionSessions(cluster, config.sendTimeout());
        cluster.routes().addListener(shards);
    }

    @Override
    public CompletableFuture<Receipt> send(Message message) {
        PendingSend send = new PendingSend();
        try {
            Message sent =
                    config.writesMarkers() ? ScheduleHeaders.without(message) : MessageCopy.withoutMarkers(message);
            Tracing tracing = cluster.tracing();
            // A dead letter keeps the trace of its original.
            if (tracing != null && !config.writesMarkers()) {
                Tracing.Send traced = tracing.beginSend(sent);
                send.whenDoneUnobserved(traced.end());
                sent = traced.message();
            }
            ScheduleHeaders.check(sent);
            ShardSender toWake = accept(sent, MessageSize.check(sent), send);
            if (toWake != null) {
                toWake.wake();
            }
        } catch (KeelException e) {
            callbacks.refuse(send, e);
        }
        HandlerSends.note(send);
        return send;
    }

    /** Returns the sender to wake, if the message began a request. */
    private @Nullable ShardSender accept(Message message, int messageBytes, PendingSend send) {
        long timestampMillis = System.currentTimeMillis();
        long charge = SendBuffer.charge(messageBytes);
        buffer.lock.lock();
        try {
            requireOpen();
            buffer.awaitRoom(charge, callbacks.isCurrentThread());
            requireOpen();
            TopicRoute topic = holds.usableRoute(message.topic());
            ShardSender toWake = null;
            if (topic == null) {
                holds.add(HeldMessage.copyOf(message, messageBytes, timestampMillis, send));
            } else {
                toWake = append(topic, message, messageBytes, timestampMillis, send);
            }
            buffer.take(charge);
            return toWake;
        } finally {
            buffer.lock.unlock();
        }
    }

    private @Nullable ShardSender append(
            TopicRoute topic, Message message, int messageBytes, long timestampMillis, PendingSend send) {
        int queue = queueFor(topic, message, messageBytes);
        Placement placement = topic.placementOf(queue);
        ShardSender sender = senderFor(placement.getShard());
        PendingRequest request = sender.accumulator.withRoomFor(messageBytes);
        boolean first = request.batchCount() == 0;
        request.reliesOn(placement.getSinceVersion());
        request.add(topic, topic.queueId(queue), message, messageBytes, timestampMillis, send);
        return first ? sender : null;
    }

    private int queueFor(TopicRoute topic, Message message, int messageBytes) {
        OptionalInt chosen = message.queue();
        if (chosen.isPresent()) {
            return chosen.getAsInt();
        }
        if (topic.queues() == 1) {
            return 0;
        }
        byte[] key = ScheduleHeaders.routingKey(message);
        if (key != null) {
            return Partitioner.queueFor(key, topic.queues());
        }
        QueueRotation rotation = rotations.get(topic.name());
        if (rotation == null) {
            rotation = new QueueRotation(ThreadLocalRandom.current().nextInt(topic.queues()));
            rotations.put(topic.name(), rotation);
        }
        return rotation.next(topic, messageBytes, shards);
    }

    private ShardSender senderFor(String shard) {
        ShardSender sender = senders.get(shard);
        if (sender == null) {
            SplittableRandom ids = producerIds.split();
            RequestAccumulator accumulator = new RequestAccumulator(buffer.lock, config.codec());
            sender = new ShardSender(
                    cluster, shard, config, accumulator, callbacks, holds, compressor, () -> ids.nextLong() | 1);
            senders.put(shard, sender);
            // The route may have changed while the listener could not find this sender.
            sender.routeChanged();
        }
        return sender;
    }

    @Override
    public Transaction beginTransaction() {
        return beginTransaction(TRANSACTION_TIMEOUT);
    }

    @Override
    public Transaction beginTransaction(Duration timeout) {
        if (timeout.compareTo(Duration.ofMillis(1)) < 0 || timeout.compareTo(Limits.MAX_TRANSACTION_TIMEOUT) > 0) {
            throw new IllegalArgumentException("a transaction's timeout is " + timeout + "; give from 1 ms to "
                    + Limits.MAX_TRANSACTION_TIMEOUT.toMinutes() + " minutes");
        }
        requireOpen();
        if (transactions.size() >= MAX_OPEN_TRANSACTIONS) {
            transactions.stream().filter(BufferedTransaction::hasTimedOut).forEach(BufferedTransaction::close);
        }
        if (transactions.size() >= MAX_OPEN_TRANSACTIONS) {
            throw new BufferFullException(
                    "the producer has " + MAX_OPEN_TRANSACTIONS + " open transactions; close each when it is done");
        }
        BufferedTransaction transaction =
                new BufferedTransaction(cluster, config, sessions, timeout, transactions::remove);
        transactions.add(transaction);
        return transaction;
    }

    @Override
    public TransactionOutcome outcomeOf(String transactionId) {
        requireOpen();
        return sessions.outcomeOf(transactionId, cluster.requestTimeout());
    }

    private void requireOpen() {
        if (closing) {
            throw new ClosedException("the producer is closed");
        }
    }

    @Override
    public void flush() {
        try {
            allSettled().get();
            callbacks.caughtUp().get();
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        } catch (ExecutionException e) {
            throw Failures.of(e);
        }
        callbacks.unseen.report();
    }

    /** An interrupt does not cut this short: the sends' own deadlines bound it, and every future must complete. */
    @Override
    public void close() {
        boolean first;
        buffer.lock.lock();
        try {
            first = !closing;
            closing = true;
        } finally {
            buffer.lock.unlock();
        }
        drain();
        callbacks.caughtUp().join();
        if (first) {
            cluster.routes().removeListener(shards);
            senders.values().forEach(ShardSender::close);
            // This waits for those that are committing, and aborts the others.
            transactions.forEach(BufferedTransaction::close);
            sessions.close();
            callbacks.close();
            compressor.shutdown();
            cluster.release(this);
        }
        callbacks.unseen.report();
    }

    @Override
    public void drain() {
        allSettled().join();
    }

    /** A message goes from a hold to a request, and back if its route is refused. */
    private CompletableFuture<Void> allSettled() {
        long refusals = holds.refusals();
        return allOf(holds::finished)
                .thenCompose(done -> requestsSettled())
                .thenCompose(
                        done -> holds.refusals() == refusals ? CompletableFuture.completedFuture(null) : allSettled());
    }

    private CompletableFuture<Void> requestsSettled() {
        return allOf(() -> senders.values().stream().map(sender -> sender.accumulator.newestSettled()));
    }

    private CompletableFuture<Void> allOf(Supplier<Stream<CompletableFuture<Void>>> underLock) {
        buffer.lock.lock();
        try {
            return CompletableFuture.allOf(underLock.get().toArray(CompletableFuture<?>[]::new));
        } finally {
            buffer.lock.unlock();
        }
    }

    /** What this producer knows of the shards, and hears of them. */
    private final class Shards implements QueueRotation.Shards, TopicHolds.Senders, RouteTable.Listener {
        @Override
        public CompletableFuture<Void> fence(TopicRoute topic, String shard) {
            ShardSender sender = senderFor(shard);
            CompletableFuture<Void> earlier = sender.accumulator.newestSettled();
            // A shard with no master takes no sends, and its next master fences before it takes any.
            CompletableFuture<Void> outage = outages.computeIfAbsent(shard, name -> new CompletableFuture<>());
            if (cluster.routes().master(shard) == null) {
                return earlier;
            }
            PendingRequest empty = sender.accumulator.startRequest();
            empty.routedBy(topic);
            sender.wake();
            return CompletableFuture.allOf(earlier, CompletableFuture.anyOf(empty.settled, outage));
        }

        @Override
        public void append(TopicRoute topic, HeldMessage held) {
            try {
                ShardSender toWake = BatchingProducer.this.append(
                        topic, held.message(), held.messageBytes(), held.timestampMillis(), held.send());
                if (toWake != null) {
                    toWake.wake();
                }
            } catch (KeelException e) {
                fail(held, e);
            }
        }

        @Override
        public void fail(HeldMessage held, KeelException cause) {
            callbacks.failed(held.send(), held.chargedBytes(), cause);
        }

        @Override
        public boolean isHealthy(String shard) {
            return senderFor(shard).isHealthy();
        }

        @Override
        public long requestNumber(String shard) {
            return senderFor(shard).accumulator.closedCount();
        }

        @Override
        public void shardChanged(ShardRoute shard) {
            CompletableFuture<Void> outage = shard.getMaster().isEmpty() ? outages.remove(shard.getName()) : null;
            if (outage != null) {
                outage.complete(null);
            }
            ShardSender sender = senders.get(shard.getName());
            if (sender != null) {
                sender.routeChanged();
            }
        }

        @Override
        public void topicDeleted(TopicRoute topic) {
            rotations.remove(topic.name());
            holds.forget(topic);
        }
    }
}

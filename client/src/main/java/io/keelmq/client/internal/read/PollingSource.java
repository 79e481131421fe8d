package io.keelmq.client.internal.read;

import io.keelmq.client.ClosedException;
import io.keelmq.client.Gap;
import io.keelmq.client.GapException;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.MessageSource;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.RouteTable;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Request;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The polling half of a reader or a polling consumer: takes turns on the caller's thread, and decodes them. */
public abstract class PollingSource implements MessageSource, SourceProgress {
    /** A poll ends here even if it has few messages, which keeps decompressed data bounded too. */
    private static final int POLL_BYTES = 4 << 20;

    protected final Fetcher fetcher;
    /** The event loop adds to it. */
    protected final Map<TopicQueue, QueueBuffer> reading = new ConcurrentHashMap<>();

    private final RouteTable routes;
    private final ReadConfig config;
    /** The topics of the queues that were moved since the last poll. */
    private final Set<Integer> soughtTopics = new HashSet<>();

    private final MessageIterator turn;
    private final LongConsumer received;
    private final Semaphore news = new Semaphore(0);
    /** Whatever else fails before this is thrown will be tried, and so fail, again. */
    private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();

    private final AtomicBoolean closed = new AtomicBoolean();

    @SuppressWarnings("this-escape") // The fetcher calls back only once it has been given a queue.
    protected PollingSource(Cluster cluster, ReadConfig config) {
        this.config = config;
        routes = cluster.routes();
        turn = new MessageIterator(config);
        received = cluster.meters().counter("messages.received");
        fetcher = new Fetcher(cluster, config, 1, new Fetcher.Sink() {
            @Override
            public void onReady() {
                wake();
            }

            @Override
            public void onFailure(QueueBuffer queue, KeelException cause) {
                failNextPoll(cause);
            }

            @Override
            public long consumed(TopicRoute topic, int queue) {
                return PollingSource.this.consumed(topic, queue);
            }

            @Override
            public Request.Builder committedOffsets(List<Long> queueIds) {
                return PollingSource.this.committedOffsets(queueIds);
            }
        });
    }

    @Override
    public final List<ReceivedMessage> poll(Duration timeout) {
        requireOpen();
        long startNanos = System.nanoTime();
        long timeoutNanos = Math.max(0, TimeUnit.NANOSECONDS.convert(timeout));
        List<ReceivedMessage> messages = new ArrayList<>();
        do {
            news.drainPermits();
            if (closed.get()) {
                break;
            }
            beforeTurns();
            if (!soughtTopics.isEmpty()) {
                Set<Integer> topics = Set.copyOf(soughtTopics);
                if (!holdAgain(topics)) {
                    break;
                }
                soughtTopics.clear();
            }
            RuntimeException pending = failure.getAndSet(null);
            if (pending != null) {
                throw pending;
            }
            collect(messages);
            Problem replacement = routes.replacement();
            if (replacement != null && messages.isEmpty() && !isAtEnd()) {
                throw Failures.of(replacement);
            }
        } while (messages.isEmpty() && !isAtEnd() && awaitNews(timeoutNanos - (System.nanoTime() - startNanos)));
        received.accept(messages.size());
        return messages;
    }

    @Override
    public final boolean isAtEnd() {
        return config.end() != null && fetcher.buffer().isAtEnd();
    }

    @Override
    public final long position(TopicQueue name) {
        return queue(name).position;
    }

    @Override
    public final Map<TopicQueue, Long> positions() {
        Map<TopicQueue, Long> positions = new HashMap<>();
        reading.forEach((name, queue) -> positions.put(name, queue.position));
        return positions;
    }

    @Override
    public final void seek(TopicQueue name, long offset) {
        ReadConfigBuilder.requireAtLeast("the offset", offset, 0);
        QueueBuffer queue = queue(name);
        seek(queue, offset, queue.stoppedAt == null);
    }

    protected final void seek(QueueBuffer queue, long offset) {
        seek(queue, offset, true);
    }

    /** Going back keeps the epoch, by which a broker tells of a truncation, unless the caller is answering a gap. */
    private void seek(QueueBuffer queue, long offset, boolean keepsEpoch) {
        int epoch = keepsEpoch && offset <= queue.position ? queue.epoch : 0;
        fetcher.run(() -> fetcher.seek(queue, offset, epoch));
        soughtTopics.add(QueueId.topicId(queue.id()));
        Gap gap = queue.stoppedAt;
        queue.stoppedAt = null;
        if (gap != null && gap.reason() == Gap.Reason.TRUNCATED) {
            truncated(queue, gap.resumeOffset(), 0);
        }
        sought(queue);
    }

    @Override
    public final void pause(Collection<TopicQueue> names) {
        names.forEach(name -> fetcher.buffer().pause(queue(name), true));
    }

    @Override
    public final void resume(Collection<TopicQueue> names) {
        names.forEach(name -> fetcher.buffer().pause(queue(name), false));
    }

    @Override
    public final Map<ReplicaSwitch.Reason, Long> replicaSwitches() {
        return fetcher.replicaSwitches();
    }

    /** Runs on the polling thread, while no message is on its way to the caller. */
    protected void beforeTurns() {}

    /** The message as the caller is to see it, or null to pass over it. */
    protected @Nullable ReceivedMessage admit(MessageIterator from, ReceivedMessage message) {
        return message;
    }

    /** How far a queue has been polled, for {@link #consumed}, or {@code otherwise} if it is not being read. */
    protected final long polled(TopicRoute topic, int number, long otherwise) {
        QueueBuffer queue = reading.get(new TopicQueue(topic.name(), number));
        if (queue == null || queue.id() != topic.queueId(number)) {
            return otherwise;
        }
        return queue.isAtEnd() ? FINISHED : queue.position;
    }

    /** Runs on the polling thread, after a seek. */
    protected void sought(QueueBuffer queue) {}

    /** Runs on the polling thread, when reading goes on in a queue that was cut at this offset. */
    protected void truncated(QueueBuffer queue, long offset, int epoch) {}

    /** Runs on the polling thread, after a queue's turn. */
    protected void moved(QueueBuffer queue) {}

    /** From any thread: has a waiting poll look again. */
    protected final void wake() {
        if (news.availablePermits() == 0) {
            news.release();
        }
    }

    /** From any thread. */
    protected final void failNextPoll(RuntimeException cause) {
        failure.compareAndSet(null, cause);
        wake();
    }

    /** Ends polling. True for the first caller only. */
    protected final boolean stopPolling() {
        boolean first = closed.compareAndSet(false, true);
        wake();
        return first;
    }

    protected QueueBuffer queue(TopicQueue name) {
        QueueBuffer queue = reading.get(name);
        if (queue == null) {
            throw new InvalidRequestException("queue " + name + " is not being read here; see positions()");
        }
        return queue;
    }

    /** A queue that was let past a fence may have to wait again for one that was moved back. False if closed meanwhile. */
    private boolean holdAgain(Set<Integer> topics) {
        try {
            fetcher.run(() -> fetcher.holdAgain(topics));
            return true;
        } catch (ClosedException closedMeanwhile) {
            return false;
        }
    }

    private void requireOpen() {
        if (closed.get()) {
            throw new ClosedException("the reader or consumer is closed");
        }
    }

    private void collect(List<ReceivedMessage> messages) {
        long byteLimit = turn.decodedBytes() + POLL_BYTES;
        while (hasRoom(messages, byteLimit) && fetcher.buffer().take(turn)) {
            try {
                decode(messages, byteLimit);
                // What came before a gap is returned first, so that nothing thrown here can lose it.
                Gap gap = turn.gap();
                if (gap == null) {
                    turn.queue().stoppedAt = null;
                } else if (!messages.isEmpty()) {
                    return;
                } else if (config.gapPolicy() == GapPolicy.STOP) {
                    turn.queue().stoppedAt = gap;
                    throw new GapException(gap);
                } else {
                    turn.skipGap();
                    if (gap.reason() == Gap.Reason.TRUNCATED) {
                        truncated(turn.queue(), turn.position(), turn.epoch());
                    }
                }
            } finally {
                fetcher.buffer().finish(turn, true);
                moved(turn.queue());
            }
        }
    }

    private void decode(List<ReceivedMessage> messages, long byteLimit) {
        while (hasRoom(messages, byteLimit)) {
            ReceivedMessage message = turn.next(1);
            if (message == null) {
                return;
            }
            ReceivedMessage admitted = admit(turn, message);
            if (admitted != null) {
                messages.add(admitted);
            }
        }
    }

    private boolean hasRoom(List<ReceivedMessage> messages, long byteLimit) {
        return messages.size() < config.maxMessages() && turn.decodedBytes() < byteLimit;
    }

    private boolean awaitNews(long nanos) {
        try {
            // A poll can reach its byte limit on messages that it does not want.
            return nanos > 0 && (fetcher.buffer().hasReadyQueues() || news.tryAcquire(nanos, TimeUnit.NANOSECONDS));
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        }
    }
}

package io.keelmq.client.internal.group;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.BatchHandler;
import io.keelmq.client.Consumer;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.RebalanceListener;
import io.keelmq.client.internal.admin.DeadLetterTopic;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.Tracing;
import io.keelmq.client.internal.read.ReadConfig;
import io.keelmq.client.internal.read.ReadConfigBuilder;
import io.keelmq.proto.wire.Names;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Builds a {@link HandlingConsumer} or a {@link PollingMember}. */
public final class ConsumerBuilder extends ReadConfigBuilder<Consumer.Builder> implements Consumer.Builder {
    private static final Duration SHORTEST = Duration.ofMillis(1);
    private static final Duration LONGEST = Duration.ofDays(365);

    private final Cluster cluster;
    private final String group;
    private boolean changeFilter;
    private @Nullable String label;
    private Duration sessionTimeout = Duration.ofSeconds(10);
    private Duration drainTimeout = Duration.ofSeconds(20);
    private int parallelism = 8;
    private @Nullable Executor executor;
    private int maxAttempts = HandlerConfig.UNLIMITED_ATTEMPTS;
    private Duration firstBackoff = Duration.ofMillis(100);
    private Duration maxBackoff = Duration.ofSeconds(30);
    private Duration handlerTimeout = Duration.ofMinutes(5);

    public ConsumerBuilder(Cluster cluster, String group) {

        this.cluster = cluster;
        this.group = Names.group(group);
    }

    @Override
    protected Consumer.Builder self() {
        return this;
    }

    @Override
    public Consumer.Builder changeFilter() {
        changeFilter = true;
        return this;
    }

    @Override
    public Consumer.Builder label(String label) {
        this.label = requireNonNull(label, "label");
        return this;
    }

    @Override
    public Consumer.Builder sessionTimeout(Duration timeout) {
        sessionTimeout = within("sessionTimeout", timeout, Duration.ofSeconds(1), Duration.ofMinutes(10));
        return this;
    }

    @Override
    public Consumer.Builder drainTimeout(Duration timeout) {
        drainTimeout = within("drainTimeout", timeout, SHORTEST, LONGEST);
        return this;
    }

    @Override
    public Consumer.Builder parallelism(int queues) {
        requireAtLeast("parallelism", queues, 1);
        parallelism = queues;
        return this;
    }

    @Override
    public Consumer.Builder executor(Executor executor) {
        this.executor = requireNonNull(executor, "executor");
        return this;
    }

    @Override
    public Consumer.Builder maxAttempts(int attempts) {
        requireAtLeast("maxAttempts", attempts, 1);
        maxAttempts = attempts;
        return this;
    }

    @Override
    public Consumer.Builder retryBackoff(Duration first, Duration max) {
        firstBackoff = within("the first backoff", first, SHORTEST, LONGEST);
        maxBackoff = within("the longest backoff", max, first, LONGEST);
        return this;
    }

    @Override
    public Consumer.Builder handlerTimeout(Duration timeout) {
        handlerTimeout = within("handlerTimeout", timeout, SHORTEST, LONGEST);
        return this;
    }

    @Override
    public Consumer start(MessageHandler handler) {
        requireNonNull(handler, "handler");
        return start(groupConfig(), messages -> handler.handle(messages.get(0)), 1);
    }

    @Override
    public Consumer startBatches(BatchHandler handler) {
        requireNonNull(handler, "handler");
        GroupConfig config = groupConfig();
        return start(config, handler, config.reading().maxMessages());
    }

    @Override
    public PollingConsumer startPolling() {
        return startPolling(new RebalanceListener() {});
    }

    @Override
    public PollingConsumer startPolling(RebalanceListener listener) {
        requireNonNull(listener, "listener");
        PollingMember consumer = cluster.adopt(new PollingMember(cluster, groupConfig(), listener));
        join(consumer.member, consumer::close);
        return consumer;
    }

    private Consumer start(GroupConfig config, BatchHandler handler, int messagesPerCall) {
        Tracing tracing = cluster.tracing();
        HandlerConfig handling = new HandlerConfig(
                tracing == null ? handler : tracing.around(group, handler),
                messagesPerCall,
                parallelism,
                executor,
                maxAttempts,
                firstBackoff,
                maxBackoff,
                handlerTimeout);
        DeadLetterTopic deadLetters = new DeadLetterTopic(cluster, group);
        HandlingConsumer consumer = cluster.adopt(new HandlingConsumer(cluster, config, handling, deadLetters));
        join(consumer.member, consumer::close);
        return consumer;
    }

    private static void join(Member member, Runnable close) {
        try {
            member.joinAndWait();
        } catch (RuntimeException e) {
            close.run();
            throw e;
        }
    }

    /** Also has the routes of the subscription pushed from now on. */
    private GroupConfig groupConfig() {
        ReadConfig reading = readConfig(group);
        if (reading.topics().isEmpty() && reading.prefixes().isEmpty()) {
            throw new IllegalStateException("the consumer has nothing to read; call subscribe or subscribePrefix");
        }
        cluster.watchAndWait(reading.topics(), reading.prefixes());
        reading.topics().forEach(cluster::topic);
        String name =
                label != null ? label : ManagementFactory.getRuntimeMXBean().getName();
        return new GroupConfig(group, reading, changeFilter, name, sessionTimeout, drainTimeout);
    }

    private static Duration within(String option, Duration value, Duration least, Duration most) {
        if (value.compareTo(least) < 0 || value.compareTo(most) > 0) {
            throw new IllegalArgumentException(option + " is " + value + "; give between " + Deadline.describe(least)
                    + " and " + Deadline.describe(most));
        }
        return value;
    }
}

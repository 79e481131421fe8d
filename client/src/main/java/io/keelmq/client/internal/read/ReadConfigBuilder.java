package io.keelmq.client.internal.read;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.Gap;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.ReadOptions;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.Start;
import io.keelmq.proto.wire.Names;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Checks and gathers the options that readers and groups share. */
public abstract class ReadConfigBuilder<B> implements ReadOptions<B> {
    private static final int MIN_BUFFER_BYTES = 64 << 10;

    private final Set<String> topics = new LinkedHashSet<>();
    private final Set<String> prefixes = new LinkedHashSet<>();
    private final Set<String> tags = new LinkedHashSet<>();
    private Start start = Start.earliest();
    private @Nullable Start end;
    private ReplicaPolicy replicaPolicy = ReplicaPolicy.AUTOMATIC;
    private long lagThresholdBytes;
    private long lagThresholdMessages;
    private int bufferBytes = 32 << 20;
    private int maxMessages = 1_000;
    private GapPolicy gapPolicy = GapPolicy.SKIP;
    private Consumer<Gap> gapListener = gap -> {};
    private Consumer<ReplicaSwitch> switchListener = move -> {};

    protected abstract B self();

    @Override
    public B subscribe(String... names) {
        for (String name : names) {
            topics.add(Names.topic(name));
        }
        return self();
    }

    @Override
    public B subscribePrefix(String prefix) {
        prefixes.add(prefix.isEmpty() ? prefix : Names.topic(prefix));
        return self();
    }

    @Override
    public B startFrom(Start start) {
        this.start = requireNonNull(start, "start");
        return self();
    }

    @Override
    public B until(Start end) {
        this.end = requireNonNull(end, "end");
        return self();
    }

    @Override
    public B tags(String... wanted) {
        for (String tag : wanted) {
            if (tag.isEmpty()) {
                throw new IllegalArgumentException("a tag is empty; to take every message, give no tags");
            }
            tags.add(tag);
        }
        return self();
    }

    @Override
    public B replicaPolicy(ReplicaPolicy policy) {
        replicaPolicy = requireNonNull(policy, "policy");
        return self();
    }

    @Override
    public B lagThresholdBytes(long bytes) {
        requireAtLeast("lagThresholdBytes", bytes, 1);
        lagThresholdBytes = bytes;
        return self();
    }

    @Override
    public B lagThresholdMessages(long messages) {
        requireAtLeast("lagThresholdMessages", messages, 1);
        lagThresholdMessages = messages;
        return self();
    }

    @Override
    public B bufferBytes(long bytes) {
        requireAtLeast("bufferBytes", bytes, MIN_BUFFER_BYTES);
        if (bytes > Integer.MAX_VALUE) {
            throw new IllegalArgumentException("bufferBytes is " + bytes + "; give less than 2 GiB");
        }
        bufferBytes = (int) bytes;
        return self();
    }

    @Override
    public B maxMessages(int messages) {
        requireAtLeast("maxMessages", messages, 1);
        maxMessages = messages;
        return self();
    }

    @Override
    public B gapPolicy(GapPolicy policy) {
        gapPolicy = requireNonNull(policy, "policy");
        return self();
    }

    @Override
    public B onGap(Consumer<Gap> listener) {
        gapListener = requireNonNull(listener, "listener");
        return self();
    }

    @Override
    public B onReplicaSwitch(Consumer<ReplicaSwitch> listener) {
        switchListener = requireNonNull(listener, "listener");
        return self();
    }

    protected ReadConfig readConfig(String group) {
        return new ReadConfig(
                group,
                Collections.unmodifiableSet(new LinkedHashSet<>(topics)),
                Set.copyOf(prefixes),
                start,
                end,
                Set.copyOf(tags),
                replicaPolicy,
                lagThresholdBytes,
                lagThresholdMessages,
                bufferBytes,
                maxMessages,
                gapPolicy,
                gapListener,
                switchListener);
    }

    protected static void requireAtLeast(String option, long value, long least) {
        if (value < least) {
            throw new IllegalArgumentException(option + " is " + value + "; give at least " + least);
        }
    }
}

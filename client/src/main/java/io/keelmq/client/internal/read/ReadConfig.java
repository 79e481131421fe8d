package io.keelmq.client.internal.read;

import io.keelmq.client.Gap;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.ReadOptions;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.client.Start;
import io.keelmq.proto.wire.Names;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The values of {@link ReadOptions}. A threshold of 0 is the broker's default. A reader's group is empty. */
public record ReadConfig(
        String group,
        Set<String> topics,
        Set<String> prefixes,
        Start start,
        @Nullable Start end,
        Set<String> tags,
        ReplicaPolicy replicaPolicy,
        long lagThresholdBytes,
        long lagThresholdMessages,
        int bufferBytes,
        int maxMessages,
        GapPolicy gapPolicy,
        Consumer<Gap> gapListener,
        Consumer<ReplicaSwitch> switchListener) {

    boolean takesAllOf(String topic) {
        return topics.contains(topic) || prefixes.stream().anyMatch(prefix -> Names.prefixMatches(prefix, topic));
    }
}

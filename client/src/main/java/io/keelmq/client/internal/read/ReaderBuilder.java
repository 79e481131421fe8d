package io.keelmq.client.internal.read;

import io.keelmq.client.Reader;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.proto.wire.Names;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** Builds a {@link TopicReader}. */
public final class ReaderBuilder extends ReadConfigBuilder<Reader.Builder> implements Reader.Builder {
    private final Cluster cluster;
    private final Set<TopicQueue> queues = new LinkedHashSet<>();
    private final Map<TopicQueue, Long> offsets = new HashMap<>();

    public ReaderBuilder(Cluster cluster) {
        this.cluster = cluster;
    }

    @Override
    protected Reader.Builder self() {
        return this;
    }

    @Override
    public Reader.Builder assign(TopicQueue queue) {
        Names.topic(queue.topic());
        queues.add(queue);
        return this;
    }

    @Override
    public Reader.Builder assign(TopicQueue queue, long offset) {
        requireAtLeast("the offset", offset, 0);
        offsets.put(queue, offset);
        return assign(queue);
    }

    @Override
    public Reader build() {
        ReadConfig config = readConfig("");
        Set<String> named = new LinkedHashSet<>(config.topics());
        queues.forEach(queue -> named.add(queue.topic()));
        if (named.isEmpty() && config.prefixes().isEmpty()) {
            throw new IllegalStateException(
                    "the reader has nothing to read; call subscribe, subscribePrefix or assign");
        }
        cluster.watchAndWait(named, config.prefixes());
        named.forEach(cluster::topic);
        queues.forEach(queue -> cluster.topic(queue.topic()).placementOf(queue.queue()));

        TopicReader reader = cluster.adopt(new TopicReader(cluster, config, queues));
        try {
            reader.start(Map.copyOf(offsets));
            return reader;
        } catch (RuntimeException e) {
            reader.close();
            throw e;
        }
    }
}

package io.keelmq.client.internal.admin;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.base.TopicRetention;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.ClientServiceGrpc.ClientServiceBlockingStub;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.KeyIndexRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The catalog of topics. A change is in this client's own routes by the time it returns. */
final class Topics {
    private static final Logger LOG = LoggerFactory.getLogger(Topics.class);

    private final Cluster cluster;

    Topics(Cluster cluster) {
        this.cluster = cluster;
    }

    List<TopicInfo> create(Map<String, Integer> queuesByTopic, Retention retention) {
        return create(queuesByTopic, retention, List.of());
    }

    List<TopicInfo> create(Map<String, Integer> queuesByTopic, Retention retention, List<String> shards) {
        shards.forEach(Names::shard);
        List<TopicSpec> specs = queuesByTopic.entrySet().stream()
                .map(topic -> with(retention, spec(topic.getKey(), topic.getValue())))
                .map(spec -> spec.toBuilder().addAllShards(shards).build())
                .toList();
        SecureRandom requestIds = new SecureRandom();
        List<TopicInfo> created = new ArrayList<>();
        for (int from = 0; from < specs.size(); from += Limits.PAGE_SIZE) {
            CreateTopicsRequest request = CreateTopicsRequest.newBuilder()
                    .addAllTopics(specs.subList(from, Math.min(specs.size(), from + Limits.PAGE_SIZE)))
                    .setRequestId(requestIds.nextLong())
                    .build();
            call("create topic '" + specs.get(from).getName() + "'", stub -> stub.createTopics(request))
                    .getTopicsList()
                    .forEach(topic -> created.add(info(topic)));
        }
        awaitRoutes();
        if (!created.stream().allMatch(topic -> topic.retention().equals(retention))) {
            throw new InvalidRequestException(
                    "the topic was created without its retention, which a nameserver of release 1 does not know; upgrade it, and set the retention then");
        }
        return created;
    }

    TopicInfo expand(String topic, int queues) {
        TopicSpec spec = spec(topic, queues);
        try (MasterConnections masters = new MasterConnections(cluster)) {
            find(topic).stream()
                    .flatMap(found -> found.getPlacementsList().stream())
                    .map(Placement::getShard)
                    .distinct()
                    .filter(shard -> cluster.routes().master(shard) != null)
                    .forEach(masters::requireLevelTwo);
        }
        Topic expanded = call("expand topic '" + topic + "'", stub -> stub.expandTopic(spec));
        awaitRoutes();
        return info(expanded);
    }

    TopicInfo setRetention(String topic, Retention retention) {
        TopicSpec spec = with(
                retention, TopicSpec.newBuilder().setName(Names.topic(topic)).build());
        return info(call("set the retention of topic '" + topic + "'", stub -> stub.setRetention(spec)));
    }

    TopicInfo setKeyIndex(String topic, boolean on) {
        KeyIndexRequest request = KeyIndexRequest.newBuilder()
                .setTopic(Names.topic(topic))
                .setOn(on)
                .build();
        return info(call("set the key index of topic '" + topic + "'", stub -> stub.setKeyIndex(request)));
    }

    void delete(String topic) {
        boolean existed = find(topic).isPresent();
        TopicName name = TopicName.newBuilder().setName(topic).build();
        try {
            call("delete topic '" + topic + "'", stub -> stub.deleteTopic(name));
        } catch (UnknownTopicException e) {
            if (!existed) {
                throw e;
            }
            LOG.debug("Topic '{}' has just gone, as after an attempt whose reply was lost", topic);
        }
        awaitRoutes();
    }

    List<TopicInfo> list(String prefix) {
        List<TopicInfo> topics = new ArrayList<>();
        TopicList page;
        do {
            page = page(
                    prefix,
                    topics.isEmpty() ? "" : topics.get(topics.size() - 1).name());
            page.getTopicsList().forEach(topic -> topics.add(info(topic)));
        } while (page.getMore());
        return topics;
    }

    List<TopicInfo> search(String text, String after, int max) {
        List<TopicInfo> found = new ArrayList<>();
        for (String last = after; ; ) {
            ListRequest request =
                    ListRequest.newBuilder().setContaining(text).setAfter(last).build();
            TopicList page = call("search topics", stub -> stub.listTopics(request));
            // A nameserver of release 1 sends every topic.
            page.getTopicsList().stream()
                    .filter(topic -> Names.contains(topic.getName(), text))
                    .limit(max - found.size())
                    .forEach(topic -> found.add(info(topic)));
            if (found.size() == max || !page.getMore()) {
                return found;
            }
            last = page.getTopics(page.getTopicsCount() - 1).getName();
        }
    }

    Topic fetch(String topic) {
        return find(topic).orElseThrow(() -> cluster.routes().whyNoTopic(topic));
    }

    /** Straight from the nameserver. Among the names with a prefix, the prefix itself comes first. */
    private Optional<Topic> find(String topic) {
        return page(Names.topic(topic), "").getTopicsList().stream()
                .filter(found -> found.getName().equals(topic))
                .findFirst();
    }

    List<QueueOffsets> offsets(String name) {
        TopicRoute topic = TopicRoute.of(fetch(name));
        return offsets(topic, IntStream.range(0, topic.queues()));
    }

    List<QueueOffsets> offsets(String name, int firstQueue, int max) {
        if (firstQueue < 0) {
            throw new IllegalArgumentException("queue " + firstQueue + " is negative; queues are counted from 0");
        }
        TopicRoute topic = TopicRoute.of(fetch(name));
        return offsets(
                topic,
                IntStream.range(firstQueue, topic.queues())
                        .limit(max)
                        .filter(queue -> cluster.routes().master(topic.shardOf(queue)) != null));
    }

    private List<QueueOffsets> offsets(TopicRoute topic, IntStream numbers) {
        StartPoint earliest = StartPoints.of(Start.earliest());
        List<QueuePage.Queue> queues = numbers.mapToObj(queue -> new QueuePage.Queue(topic, queue, earliest))
                .toList();
        QueueOffsets[] offsets = new QueueOffsets[queues.size()];
        try (MasterConnections masters = new MasterConnections(cluster)) {
            for (QueuePage page : QueuePage.split(queues)) {
                List<Long> starts = page.find(masters, earliest);
                List<Long> ends = page.find(masters, StartPoints.of(Start.latest()));
                for (int i = 0; i < page.entries.size(); i++) {
                    QueuePage.Entry entry = page.entries.get(i);
                    offsets[entry.index()] = new QueueOffsets(entry.queue(), page.shard, starts.get(i), ends.get(i));
                }
            }
        }
        return List.of(offsets);
    }

    static TopicInfo info(Topic topic) {
        return new TopicInfo(
                topic.getName(),
                topic.getQueues(),
                topic.getPlacementsList().stream()
                        .map(range ->
                                new TopicInfo.Placement(range.getFirstQueue(), range.getCount(), range.getShard()))
                        .toList(),
                retentionOf(topic.getRetention()),
                !topic.getNoKeyIndex());
    }

    private static Retention retentionOf(TopicRetention retention) {
        long ageMillis = retention.getAgeMillis();
        return new Retention(
                ageMillis == 0 ? null : Duration.ofMillis(Math.max(1_000, ageMillis)),
                retention.getDropUnread(),
                retention.getMaxBytes(),
                retention.getCompact());
    }

    private static TopicSpec with(Retention retention, TopicSpec spec) {
        Duration age = retention.age();
        return retention.equals(Retention.DEFAULT)
                ? spec
                : spec.toBuilder()
                        .setRetention(TopicRetention.newBuilder()
                                .setAgeMillis(age == null ? 0 : age.toMillis())
                                .setDropUnread(retention.dropUnread())
                                .setMaxBytes(retention.maxBytes())
                                .setCompact(retention.compact()))
                        .build();
    }

    private TopicList page(String prefix, String after) {
        ListRequest request =
                ListRequest.newBuilder().setPrefix(prefix).setAfter(after).build();
        return call("list topics", stub -> stub.listTopics(request));
    }

    /** The change has been made, so a nameserver that fails now must not make it look otherwise. */
    private void awaitRoutes() {
        try {
            cluster.watchAndWait(List.of(), List.of());
        } catch (UnavailableException e) {
            LOG.warn("The topics have changed, but this client's routes do not show it yet: {}", e.getMessage());
        }
    }

    private <T> T call(String action, Function<ClientServiceBlockingStub, T> call) {
        return cluster.nameservers()
                .call(action, Deadline.after(cluster.requestTimeout()), ClientServiceGrpc::newBlockingStub, call);
    }

    private static TopicSpec spec(String topic, int queues) {
        Names.topic(topic);
        if (queues < 1 || queues > Limits.MAX_QUEUES_PER_TOPIC) {
            throw new IllegalArgumentException("topic '" + topic + "' cannot have " + queues
                    + " queues; choose from 1 to " + Limits.MAX_QUEUES_PER_TOPIC);
        }
        return TopicSpec.newBuilder().setName(topic).setQueues(queues).build();
    }
}

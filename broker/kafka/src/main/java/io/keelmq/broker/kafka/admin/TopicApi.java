package io.keelmq.broker.kafka.admin;

import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.shard.AdminRequest;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;

/**
 * Creates, expands and deletes topics, through the nameserver. What this broker checks first is what lets a request be only
 * validated, and be refused with Kafka's own errors.
 */
public record TopicApi(Cluster cluster, TopicSettings settings, int defaultQueues) {
    private static final String NO_PLACEMENT = "the nameserver places every partition; leave the assignment out";

    static AdminRequest.Builder creation(TopicSpec topic) {
        return AdminRequest.newBuilder()
                .setCreate(CreateTopicsRequest.newBuilder().addTopics(topic));
    }

    public CompletableFuture<CreateTopicsResponseData> create(Call call, CreateTopicsRequestData request) {
        // A topic that is named twice is answered once.
        Map<String, Long> mentions = request.topics().stream()
                .collect(Collectors.groupingBy(CreateTopicsRequestData.CreatableTopic::name, Collectors.counting()));
        Set<String> seen = new HashSet<>();
        return afterCatchingUp(
                        request.topics().stream()
                                .filter(topic -> seen.add(topic.name()))
                                .toList(),
                        topic -> {
                            require(
                                    mentions.getOrDefault(topic.name(), 0L) == 1,
                                    Errors.INVALID_REQUEST,
                                    "the topic is named twice");
                            return create(call, topic, request.validateOnly());
                        },
                        (topic, failure) -> {
                            ApiError error = Failures.ofChange(failure, Errors.INVALID_CONFIG);
                            return new CreateTopicsResponseData.CreatableTopicResult()
                                    .setName(topic.name())
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.message());
                        })
                .thenApply(results -> new CreateTopicsResponseData()
                        .setTopics(new WorkLimit()
                                .fill(new CreateTopicsResponseData.CreatableTopicResultCollection(), results)));
    }

    /** Any replication factor is taken, since a topic has its shards' replicas whatever is asked. */
    private CompletableFuture<CreateTopicsResponseData.CreatableTopicResult> create(
            Call call, CreateTopicsRequestData.CreatableTopic asked, boolean validateOnly) {
        String name = asked.name();
        int queues = asked.numPartitions() == -1 ? Math.max(1, defaultQueues) : asked.numPartitions();
        require(
                call.permissions().mayCreate(name),
                Errors.TOPIC_AUTHORIZATION_FAILED,
                "this user may not create the topic");
        require(
                Names.isTopic(name) && !name.startsWith(RedriveTopic.PREFIX),
                Errors.INVALID_TOPIC_EXCEPTION,
                Names.quote(name)
                        + " cannot name a topic; use 1 to 249 ASCII letters, digits, '.', '_' or '-', and do not start with '"
                        + RedriveTopic.PREFIX + "'");
        require(
                cluster.directory().topic(name) == null,
                Errors.TOPIC_ALREADY_EXISTS,
                "Topic '" + name + "' already exists.");
        require(asked.assignments().isEmpty(), Errors.INVALID_REPLICA_ASSIGNMENT, NO_PLACEMENT);
        requireCount(queues, 0);
        require(
                asked.replicationFactor() == -1 || asked.replicationFactor() > 0,
                Errors.INVALID_REPLICATION_FACTOR,
                "a replication factor must be above 0, or -1");
        Map<String, String> wanted = new HashMap<>();
        asked.configs().forEach(config -> wanted.put(config.name(), config.value()));
        TopicSpec spec = settings.apply(
                Topic.newBuilder().setName(name).setQueues(queues).build(), wanted);
        return unless(validateOnly, call, creation(spec)).thenApply(_ -> {
            var result = new CreateTopicsResponseData.CreatableTopicResult()
                    .setName(name)
                    .setErrorMessage(null)
                    .setNumPartitions(queues)
                    .setReplicationFactor(
                            (short) cluster.directory().shard(cluster.shard()).getBrokersCount());
            settings.describe(spec.getSettingsMap())
                    .forEach((key, value) -> result.configs()
                            .add(new CreateTopicsResponseData.CreatableTopicConfigs()
                                    .setName(key)
                                    .setValue(value)
                                    .setConfigSource(TopicSettings.source(spec.containsSettings(key)))));
            return !validateOnly && cluster.directory().topic(name) instanceof Topic made
                    ? result.setTopicId(call.client().idOf(made.getId()))
                    : result;
        });
    }

    public CompletableFuture<CreatePartitionsResponseData> expand(Call call, CreatePartitionsRequestData request) {
        return afterCatchingUp(
                        request.topics(),
                        asked -> {
                            Topic topic = administered(cluster, call, asked.name());
                            requireCount(asked.count(), topic.getQueues());
                            require(
                                    asked.assignments() == null
                                            || asked.assignments().isEmpty(),
                                    Errors.INVALID_REPLICA_ASSIGNMENT,
                                    NO_PLACEMENT);
                            return unless(
                                            request.validateOnly(),
                                            call,
                                            AdminRequest.newBuilder()
                                                    .setExpand(TopicSpec.newBuilder()
                                                            .setName(asked.name())
                                                            .setQueues(asked.count())))
                                    .thenApply(_ -> new CreatePartitionsResponseData.CreatePartitionsTopicResult()
                                            .setName(asked.name()));
                        },
                        (asked, failure) -> {
                            ApiError error = Failures.ofChange(failure, Errors.INVALID_PARTITIONS);
                            return new CreatePartitionsResponseData.CreatePartitionsTopicResult()
                                    .setName(asked.name())
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.message());
                        })
                .thenApply(new CreatePartitionsResponseData()::setResults);
    }

    public CompletableFuture<DeleteTopicsResponseData> delete(Call call, DeleteTopicsRequestData request) {
        List<DeleteTopicsRequestData.DeleteTopicState> all = new ArrayList<>(request.topics());
        request.topicNames().forEach(name -> all.add(new DeleteTopicsRequestData.DeleteTopicState().setName(name)));
        return afterCatchingUp(
                        all,
                        asked -> {
                            Topic topic = administered(
                                    cluster, call, asked.name() != null ? asked.name() : nameOf(call, asked.topicId()));
                            return unless(
                                            false,
                                            call,
                                            AdminRequest.newBuilder()
                                                    .setDelete(TopicName.newBuilder()
                                                            .setName(topic.getName())))
                                    .thenApply(_ -> new DeleteTopicsResponseData.DeletableTopicResult()
                                            .setName(topic.getName())
                                            .setTopicId(call.client().idOf(topic.getId())));
                        },
                        (asked, failure) -> {
                            ApiError error = Failures.ofChange(failure, Errors.INVALID_REQUEST);
                            return new DeleteTopicsResponseData.DeletableTopicResult()
                                    .setName(asked.name())
                                    .setTopicId(asked.topicId())
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.message());
                        })
                .thenApply(results -> new DeleteTopicsResponseData()
                        .setResponses(new WorkLimit()
                                .fill(new DeleteTopicsResponseData.DeletableTopicResultCollection(), results)));
    }

    /** Throws unless the topic exists, and the client may change it. */
    static Topic administered(Cluster cluster, Call call, String name) {
        call.permissions().requireTopic(Action.ADMINISTER, name);
        return existing(cluster, name);
    }

    static Topic existing(Cluster cluster, String name) {
        if (cluster.directory().topic(name) instanceof Topic topic) {
            return topic;
        }
        throw Errors.UNKNOWN_TOPIC_OR_PARTITION.exception("there is no topic " + Names.quote(name));
    }

    private String nameOf(Call call, Uuid id) {
        if (cluster.directory().topic(call.client().topicIdOf(id)) instanceof Topic topic) {
            require(
                    call.permissions().seesTopic(topic.getName()),
                    Errors.TOPIC_AUTHORIZATION_FAILED,
                    "this user may not use that topic");
            return topic.getName();
        }
        throw Errors.UNKNOWN_TOPIC_ID.exception();
    }

    private <I, R> CompletableFuture<List<R>> afterCatchingUp(
            Iterable<I> items, Function<I, CompletableFuture<R>> step, BiFunction<I, Throwable, R> refused) {
        CompletableFuture<?> current = cluster.nameservers().catchUp();
        return Failures.inTurn(items, item -> current.thenCompose(_ -> step.apply(item)), refused);
    }

    private CompletableFuture<?> unless(boolean validateOnly, Call call, AdminRequest.Builder change) {
        return validateOnly ? CompletableFuture.completedFuture(true) : cluster.administer(call, change);
    }

    private static void requireCount(int queues, int before) {
        require(
                queues > before && queues <= Limits.MAX_QUEUES_PER_TOPIC,
                Errors.INVALID_PARTITIONS,
                "the topic cannot have " + queues + " partitions; give it " + (before + 1) + " to "
                        + Limits.MAX_QUEUES_PER_TOPIC);
    }

    private static void require(boolean condition, Errors error, String reason) {
        if (!condition) {
            throw error.exception(reason);
        }
    }
}

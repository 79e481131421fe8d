package io.keelmq.broker.kafka.admin;

import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.kafka.call.WorkLimit;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.shard.BrokerView;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.jspecify.annotations.Nullable;

/**
 * Tells clients the brokers, the topics and who leads what.
 *
 * @param autoCreateQueues of a topic that is made when it is first asked for, or 0 to make none
 */
public record MetadataApi(Cluster cluster, int autoCreateQueues) {
    /** librdkafka rejects a whole response in which one topic has more. */
    private static final int MAX_PARTITIONS_BUT_FOR_JAVA = 100_000;

    /**
     * librdkafka 2.0 and kafkajs ask in versions below this, and keep fetching from a dead slave for
     * {@link #PREFERENCE_LIFETIME}.
     */
    private static final int TRUTHFUL_VERSION = 9;

    private static final Duration PREFERENCE_LIFETIME = Duration.ofMinutes(5);

    /** What all the partitions of one shard have in common, for one client. */
    private record Replicas(int leader, int epoch, List<Integer> all, List<Integer> inSync, List<Integer> offline) {}

    private record Node(int id, Address address) {}

    public CompletableFuture<MetadataResponseData> metadata(Call call, MetadataRequestData request) {
        if (request.topics() == null || (request.topics().isEmpty() && call.version() == 0)) {
            return CompletableFuture.completedFuture(describe(
                    call,
                    request,
                    cluster.directory().topics().stream()
                            .filter(topic -> call.permissions().seesTopic(topic.getName()))
                            .toList(),
                    List.of()));
        }
        // Clients act on "unknown topic", so that is said only after asking the nameserver.
        boolean allKnown = request.topics().stream()
                .allMatch(asked -> find(call, asked) != null || refusal(call, asked) != Errors.NONE);
        CompletableFuture<Boolean> isCurrent = allKnown
                ? CompletableFuture.completedFuture(true)
                : cluster.nameservers()
                        .catchUp()
                        .thenCompose(_ -> createMissing(call, request))
                        .handleAsync(
                                (_, failure) -> failure == null,
                                call.client().channel().eventLoop());
        return isCurrent.thenApply(current -> {
            Set<Topic> found = new LinkedHashSet<>();
            Set<MetadataResponseData.MetadataResponseTopic> refused = new LinkedHashSet<>();
            for (MetadataRequestData.MetadataRequestTopic asked : request.topics()) {
                Errors error = refusal(call, asked);
                if (error == Errors.NONE && find(call, asked) instanceof Topic topic) {
                    found.add(topic);
                    continue;
                }
                Errors unknown = !current
                        ? Errors.LEADER_NOT_AVAILABLE
                        : isById(asked) ? Errors.UNKNOWN_TOPIC_ID : Errors.UNKNOWN_TOPIC_OR_PARTITION;
                refused.add(new MetadataResponseData.MetadataResponseTopic()
                        .setName(isById(asked) ? (call.version() >= 12 ? null : "") : asked.name())
                        .setTopicId(asked.topicId())
                        .setErrorCode((error == Errors.NONE ? unknown : error).code()));
            }
            return describe(call, request, found, refused);
        });
    }

    public CompletableFuture<DescribeClusterResponseData> describeCluster(
            Call call, DescribeClusterRequestData request) {
        if (request.endpointType() != 1) {
            throw Errors.MISMATCHED_ENDPOINT_TYPE.exception(
                    "a KeelMQ cluster has no controllers for Kafka's clients to reach");
        }
        DescribeClusterResponseData response = new DescribeClusterResponseData()
                .setClusterId(call.client().clusterId())
                .setControllerId(ownId());
        cluster.directory().shards().stream()
                .flatMap(shard -> nodes(shard, call.client(), false))
                .forEach(node -> response.brokers()
                        .add(new DescribeClusterResponseData.DescribeClusterBroker()
                                .setBrokerId(node.id)
                                .setHost(node.address.host())
                                .setPort(node.address.port())));
        return CompletableFuture.completedFuture(
                request.includeClusterAuthorizedOperations()
                        ? response.setClusterAuthorizedOperations(Operations.onCluster(call.permissions()))
                        : response);
    }

    public CompletableFuture<FindCoordinatorResponseData> findCoordinator(
            Call call, FindCoordinatorRequestData request) {
        boolean batched = call.version() >= 4;
        return Failures.inTurn(
                        batched ? request.coordinatorKeys() : List.of(request.key()),
                        key -> coordinatorOf(call, key, request.keyType()),
                        (key, failure) -> {
                            ApiError error = Failures.ofGroup(failure, Errors.COORDINATOR_NOT_AVAILABLE);
                            return new FindCoordinatorResponseData.Coordinator()
                                    .setKey(key)
                                    .setNodeId(-1)
                                    .setPort(-1)
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.messageWithFallback());
                        })
                .thenApply(found -> batched
                        ? new FindCoordinatorResponseData().setCoordinators(found)
                        : new FindCoordinatorResponseData()
                                .setErrorCode(found.getFirst().errorCode())
                                .setErrorMessage(found.getFirst().errorMessage())
                                .setNodeId(found.getFirst().nodeId())
                                .setHost(found.getFirst().host())
                                .setPort(found.getFirst().port()));
    }

    /** The key is a group's name for type 0, and a transactional id for type 1. */
    private CompletableFuture<FindCoordinatorResponseData.Coordinator> coordinatorOf(Call call, String key, byte type) {
        if (type != 0 && type != 1) {
            throw Errors.INVALID_REQUEST.exception("share groups are not served");
        }
        if (type == 0) {
            call.permissions().requireSightOfGroup(key);
        } else if (!call.permissions().seesTransactionalId(key)) {
            throw Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.exception();
        }
        return cluster.nameservers().findCoordinator(key).thenApply(shard -> {
            BrokerView master = Directory.masterOf(shard)
                    .filter(call.client()::reaches)
                    .orElseThrow(() -> Errors.COORDINATOR_NOT_AVAILABLE.exception(
                            "shard " + shard.getName() + " has no master that this client can reach"));
            Address address = call.client().addressOf(master).orElseThrow();
            return new FindCoordinatorResponseData.Coordinator()
                    .setKey(key)
                    .setNodeId(master.getNodeId())
                    .setHost(address.host())
                    .setPort(address.port());
        });
    }

    private static boolean isById(MetadataRequestData.MetadataRequestTopic asked) {
        return asked.name() == null || !asked.topicId().equals(Uuid.ZERO_UUID);
    }

    private @Nullable Topic find(Call call, MetadataRequestData.MetadataRequestTopic asked) {
        return isById(asked)
                ? cluster.directory().topic(call.client().topicIdOf(asked.topicId()))
                : cluster.directory().topic(asked.name());
    }

    private Errors refusal(Call call, MetadataRequestData.MetadataRequestTopic asked) {
        if (isById(asked)) {
            return find(call, asked) instanceof Topic topic
                            && !call.permissions().seesTopic(topic.getName())
                    ? Errors.TOPIC_AUTHORIZATION_FAILED
                    : Errors.NONE;
        }
        return !call.permissions().seesTopic(asked.name())
                ? Errors.TOPIC_AUTHORIZATION_FAILED
                : Names.isTopic(asked.name()) ? Errors.NONE : Errors.INVALID_TOPIC_EXCEPTION;
    }

    /** Fails if a topic could not be created for a reason that may pass. */
    private CompletableFuture<?> createMissing(Call call, MetadataRequestData request) {
        Stream<String> missing = request.topics().stream()
                .filter(asked -> autoCreateQueues > 0
                        && request.allowAutoTopicCreation()
                        && !isById(asked)
                        && refusal(call, asked) == Errors.NONE
                        && find(call, asked) == null)
                .map(MetadataRequestData.MetadataRequestTopic::name)
                .filter(call.permissions()::mayCreate);
        return Failures.inTurn(
                        missing.distinct().limit(Limits.PAGE_SIZE).toList(),
                        name -> cluster.administer(
                                        call,
                                        TopicApi.creation(TopicSpec.newBuilder()
                                                .setName(name)
                                                .setQueues(autoCreateQueues)
                                                .build()))
                                .thenApply(_ -> true),
                        (_, failure) -> failure instanceof ProblemException problem
                                && !problem.problem().getRetriable()
                                && problem.code() != ProblemCode.TOPIC_EXISTS)
                .thenAccept(settled -> {
                    if (settled.contains(false)) {
                        throw Errors.LEADER_NOT_AVAILABLE.exception();
                    }
                });
    }

    private MetadataResponseData describe(
            Call call,
            MetadataRequestData request,
            Collection<Topic> topics,
            Collection<MetadataResponseData.MetadataResponseTopic> refused) {
        MetadataResponseData response = new MetadataResponseData()
                .setClusterId(call.client().clusterId())
                .setControllerId(ownId());
        // One view of each shard, so that every leader is among the brokers.
        Map<String, Replicas> byShard = new HashMap<>();
        for (ShardView shard : cluster.directory().shards()) {
            byShard.put(shard.getName(), replicasOf(shard, call.client()));
            nodes(shard, call.client(), call.version() < TRUTHFUL_VERSION)
                    .forEach(node -> response.brokers()
                            .add(new MetadataResponseData.MetadataResponseBroker()
                                    .setNodeId(node.id)
                                    .setHost(node.address.host())
                                    .setPort(node.address.port())));
        }
        if (request.includeClusterAuthorizedOperations()) {
            response.setClusterAuthorizedOperations(Operations.onCluster(call.permissions()));
        }
        for (Topic topic : topics) {
            var described = new MetadataResponseData.MetadataResponseTopic()
                    .setName(topic.getName())
                    .setTopicId(call.client().idOf(topic.getId()));
            response.topics().add(described);
            if (request.includeTopicAuthorizedOperations()) {
                described.setTopicAuthorizedOperations(Operations.onTopic(call.permissions(), topic.getName()));
            }
            if (topic.getQueues() > MAX_PARTITIONS_BUT_FOR_JAVA
                    && !call.software().equals("apache-kafka-java")) {
                described.setErrorCode(Errors.INVALID_PARTITIONS.code());
            } else {
                topic.getPlacementsList()
                        .forEach(range -> addPartitions(
                                range,
                                byShard.getOrDefault(
                                        range.getShard(), replicasOf(ShardView.getDefaultInstance(), call.client())),
                                described));
            }
        }
        new WorkLimit().fill(response.topics(), refused);
        return response;
    }

    /** A partition without a leader is listed too, or clients would hash their keys by a smaller count. */
    private static void addPartitions(
            Placement range, Replicas replicas, MetadataResponseData.MetadataResponseTopic topic) {
        for (int i = 0; i < range.getCount(); i++) {
            topic.partitions()
                    .add(new MetadataResponseData.MetadataResponsePartition()
                            .setPartitionIndex(range.getFirstQueue() + i)
                            .setErrorCode((replicas.leader < 0 ? Errors.LEADER_NOT_AVAILABLE : Errors.NONE).code())
                            .setLeaderId(replicas.leader)
                            .setLeaderEpoch(replicas.epoch)
                            .setReplicaNodes(replicas.all)
                            .setIsrNodes(replicas.inSync)
                            .setOfflineReplicas(replicas.offline));
        }
    }

    /** A connected read-only slave counts as in sync, since clients go only to a slave that is listed. */
    private static Replicas replicasOf(ShardView shard, Client client) {
        List<BrokerView> brokers = shard.getBrokersList().stream()
                .filter(broker -> client.reaches(broker) && (broker.getOnline() || !broker.getReadOnly()))
                .toList();
        Function<Predicate<BrokerView>, List<Integer>> ids = test -> brokers.stream()
                .filter(test)
                .map(BrokerView::getNodeId)
                .sorted()
                .toList();
        return new Replicas(
                Directory.masterOf(shard)
                        .filter(client::reaches)
                        .map(BrokerView::getNodeId)
                        .orElse(-1),
                shard.getEpoch(),
                ids.apply(_ -> true),
                ids.apply(broker -> broker.getInSync() || broker.getReadOnly()),
                ids.apply(broker -> !isUp(broker, shard)));
    }

    private static boolean isUp(BrokerView broker, ShardView shard) {
        return broker.getOnline() || broker.getName().equals(shard.getMaster());
    }

    /**
     * With {@code aliases}, a broker that has just died is listed at its master's address, so that clients which still fetch
     * from it reach the master.
     */
    private Stream<Node> nodes(ShardView shard, Client client, boolean aliases) {
        Optional<Address> master = Directory.masterOf(shard).flatMap(client::addressOf);
        return shard.getBrokersList().stream()
                .filter(client::reaches)
                .flatMap(broker -> (isUp(broker, shard)
                                ? client.addressOf(broker)
                                : master.filter(_ -> aliases
                                        && cluster.directory()
                                                        .offlineFor(broker)
                                                        .compareTo(PREFERENCE_LIFETIME)
                                                < 0))
                        .map(address -> new Node(broker.getNodeId(), address)).stream());
    }

    /** Every broker passes changes on to the nameserver, so each calls itself the controller. */
    private int ownId() {
        return cluster.directory().shard(cluster.shard()).getBrokersList().stream()
                .filter(broker -> broker.getName().equals(cluster.broker()))
                .mapToInt(BrokerView::getNodeId)
                .findFirst()
                .orElse(-1);
    }
}

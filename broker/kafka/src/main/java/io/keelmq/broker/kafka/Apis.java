package io.keelmq.broker.kafka;

import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.kafka.admin.AclApi;
import io.keelmq.broker.kafka.admin.ConfigApi;
import io.keelmq.broker.kafka.admin.MetadataApi;
import io.keelmq.broker.kafka.admin.TopicApi;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Client;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.data.FetchApi;
import io.keelmq.broker.kafka.data.OffsetApi;
import io.keelmq.broker.kafka.data.ProduceApi;
import io.keelmq.broker.kafka.data.ProducerApi;
import io.keelmq.broker.kafka.data.TransactionApi;
import io.keelmq.broker.kafka.group.CommitApi;
import io.keelmq.broker.kafka.group.GroupApi;
import io.keelmq.broker.kafka.group.MemberApi;
import io.keelmq.broker.kafka.group.OffsetFetchApi;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.broker.network.RequestMemory;
import io.keelmq.proto.metrics.Refusals;
import io.netty.buffer.ByteBuf;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeLogDirsRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListOffsetsRequestData;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetForLeaderEpochRequestData;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.Errors;

/** The requests that are served, with their versions and what answers them. One connection has one of these. */
final class Apis {
    /** What the connections of a broker share. */
    record Shared(
            Cluster cluster,
            MetadataApi metadata,
            TopicApi topics,
            ConfigApi configs,
            AclApi acls,
            OffsetApi offsets,
            ProducerApi producers,
            TransactionApi transactions,
            MemberApi members,
            CommitApi commits,
            OffsetFetchApi committed,
            GroupApi groups,
            Executor decompression,
            Refusals refusals) {}

    /** Only what works is listed. librdkafka before 2.11.1 stops compressing unless Produce is listed from version 0. */
    private static final Map<ApiKeys, Integer> LATEST = new EnumMap<>(Map.ofEntries(
            Map.entry(ApiKeys.PRODUCE, 11),
            Map.entry(ApiKeys.FETCH, 16),
            Map.entry(ApiKeys.LIST_OFFSETS, 7),
            Map.entry(ApiKeys.METADATA, 12),
            Map.entry(ApiKeys.OFFSET_COMMIT, 8),
            Map.entry(ApiKeys.OFFSET_FETCH, 8),
            Map.entry(ApiKeys.FIND_COORDINATOR, 4),
            Map.entry(ApiKeys.JOIN_GROUP, 9),
            Map.entry(ApiKeys.HEARTBEAT, 4),
            Map.entry(ApiKeys.LEAVE_GROUP, 5),
            Map.entry(ApiKeys.SYNC_GROUP, 5),
            Map.entry(ApiKeys.DESCRIBE_GROUPS, 5),
            Map.entry(ApiKeys.LIST_GROUPS, 5),
            Map.entry(ApiKeys.SASL_HANDSHAKE, 1),
            Map.entry(ApiKeys.API_VERSIONS, 4),
            Map.entry(ApiKeys.CREATE_TOPICS, 7),
            Map.entry(ApiKeys.DELETE_TOPICS, 6),
            Map.entry(ApiKeys.DELETE_RECORDS, 2),
            Map.entry(ApiKeys.INIT_PRODUCER_ID, 4),
            Map.entry(ApiKeys.OFFSET_FOR_LEADER_EPOCH, 4),
            Map.entry(ApiKeys.ADD_PARTITIONS_TO_TXN, 3),
            Map.entry(ApiKeys.ADD_OFFSETS_TO_TXN, 3),
            Map.entry(ApiKeys.END_TXN, 3),
            Map.entry(ApiKeys.TXN_OFFSET_COMMIT, 3),
            Map.entry(ApiKeys.DESCRIBE_ACLS, 3),
            Map.entry(ApiKeys.CREATE_ACLS, 3),
            Map.entry(ApiKeys.DELETE_ACLS, 3),
            Map.entry(ApiKeys.DESCRIBE_CONFIGS, 4),
            Map.entry(ApiKeys.ALTER_CONFIGS, 2),
            Map.entry(ApiKeys.DESCRIBE_LOG_DIRS, 4),
            Map.entry(ApiKeys.SASL_AUTHENTICATE, 2),
            Map.entry(ApiKeys.CREATE_PARTITIONS, 3),
            Map.entry(ApiKeys.DELETE_GROUPS, 2),
            Map.entry(ApiKeys.INCREMENTAL_ALTER_CONFIGS, 1),
            Map.entry(ApiKeys.OFFSET_DELETE, 0),
            Map.entry(ApiKeys.DESCRIBE_CLUSTER, 1),
            Map.entry(ApiKeys.DESCRIBE_PRODUCERS, 0),
            Map.entry(ApiKeys.DESCRIBE_TRANSACTIONS, 0),
            Map.entry(ApiKeys.LIST_TRANSACTIONS, 1)));

    final FetchApi fetch;

    private final Shared shared;
    private final ProduceApi produce;

    Apis(Shared shared, Client client, RequestGate gate, RequestMemory memory, Supplier<Authorizer> authorizer) {
        this.shared = shared;
        produce = new ProduceApi(shared.cluster, client.channel(), gate, shared.decompression, shared.refusals);
        fetch = new FetchApi(shared.cluster, client, memory, authorizer);
    }

    static boolean serves(ApiKeys api, short version) {
        return version <= LATEST.getOrDefault(api, -1);
    }

    static ApiVersionsResponseData versions() {
        ApiVersionsResponseData response = new ApiVersionsResponseData();
        LATEST.forEach((api, latest) -> response.apiKeys()
                .add(new ApiVersionsResponseData.ApiVersion()
                        .setApiKey(api.id)
                        .setMinVersion(api == ApiKeys.PRODUCE ? 0 : api.oldestVersion())
                        .setMaxVersion(latest.shortValue())));
        return response;
    }

    /** The answer may fail with an {@link ApiException}, which then stands for every part of the request. */
    CompletableFuture<? extends ApiMessage> answer(Call call, ApiMessage request, ByteBuf frame) {
        return switch (request) {
            case ProduceRequestData it -> produce.produce(call, it, frame);
            case FetchRequestData it -> fetch.fetch(call, it);
            case ListOffsetsRequestData it -> shared.offsets.list(call, it);
            case OffsetForLeaderEpochRequestData it -> shared.offsets.epochEnds(call, it);
            case DeleteRecordsRequestData it -> shared.offsets.deleteRecords(call, it);
            case DescribeLogDirsRequestData it -> shared.offsets.sizes(call, it);
            case InitProducerIdRequestData it ->
                it.transactionalId() == null ? shared.producers.init() : shared.transactions.init(call, it);
            case DescribeProducersRequestData it -> shared.producers.describe(call, it);

            case MetadataRequestData it -> shared.metadata.metadata(call, it);
            case DescribeClusterRequestData it -> shared.metadata.describeCluster(call, it);
            case FindCoordinatorRequestData it -> shared.metadata.findCoordinator(call, it);
            case CreateTopicsRequestData it -> shared.topics.create(call, it);
            case CreatePartitionsRequestData it -> shared.topics.expand(call, it);
            case DeleteTopicsRequestData it -> shared.topics.delete(call, it);
            case DescribeConfigsRequestData it -> shared.configs.describe(call, it);
            case AlterConfigsRequestData it -> shared.configs.replace(call, it);
            case IncrementalAlterConfigsRequestData it -> shared.configs.alter(call, it);
            case DescribeAclsRequestData it -> shared.acls.describe(call, it);
            case CreateAclsRequestData it -> shared.acls.create(call, it);
            case DeleteAclsRequestData it -> shared.acls.delete(call, it);
            case JoinGroupRequestData it -> shared.members.join(call, it);
            case SyncGroupRequestData it -> shared.members.sync(call, it);
            case HeartbeatRequestData it -> shared.members.heartbeat(call, it);
            case LeaveGroupRequestData it -> shared.members.leave(call, it);
            case OffsetCommitRequestData it -> shared.commits.commit(call, it);
            case OffsetFetchRequestData it -> shared.committed.fetch(call, it);
            case OffsetDeleteRequestData it -> shared.commits.delete(call, it);
            case DescribeGroupsRequestData it -> shared.groups.describe(call, it);
            case ListGroupsRequestData it -> shared.groups.list(call, it);
            case DeleteGroupsRequestData it -> shared.groups.delete(call, it);
            case AddPartitionsToTxnRequestData it -> shared.transactions.addPartitions(call, it);
            case AddOffsetsToTxnRequestData it -> shared.transactions.addOffsets(call, it);
            case TxnOffsetCommitRequestData it -> shared.commits.commitInTransaction(call, it);
            case EndTxnRequestData it -> shared.transactions.end(call, it);
            case DescribeTransactionsRequestData it -> shared.transactions.describe(call, it);
            case ListTransactionsRequestData it -> shared.transactions.list(call, it);
            default -> throw Errors.UNSUPPORTED_VERSION.exception();
        };
    }
}

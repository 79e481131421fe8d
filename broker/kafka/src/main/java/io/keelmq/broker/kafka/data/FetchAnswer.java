package io.keelmq.broker.kafka.data;

import io.keelmq.broker.core.fetch.Pulled;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.wire.StoredBatches;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.shard.BrokerView;
import io.keelmq.proto.wire.QueueMap;
import io.netty.util.ReferenceCounted;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Builds one Fetch response. It has every partition that its request named, and any other that the session has news of. */
final class FetchAnswer {
    private static final int STORAGE_ERROR_VERSION = 6;

    private record Listed(long queue, long askedOffset, FetchResponseData.PartitionData partition) {}

    private final Cluster cluster;
    private final Call call;
    private final boolean readsCommitted;
    private final FetchResponseData response = new FetchResponseData();
    private final QueueMap<Listed> listed = new QueueMap<>();

    /** By name or by id, whichever the request's version uses. */
    private final Map<Object, FetchResponseData.FetchableTopicResponse> topics = new HashMap<>();

    private int bytes;
    private boolean hasRefusals;

    FetchAnswer(Cluster cluster, Call call, boolean readsCommitted) {
        this.readsCommitted = readsCommitted;
        this.cluster = cluster;
        this.call = call;
    }

    /** Of the batches, once it is complete. */
    int bytes() {
        return bytes;
    }

    /** Whether the client believes in a partition for which there is no cursor. */
    boolean hasRefusals() {
        return hasRefusals;
    }

    void list(FetchRequestData.FetchTopic topic, long queue, long offset) {
        if (listed.get(queue) == null) {
            listed.put(queue, new Listed(queue, offset, add(topic.topic(), topic.topicId(), QueueId.queue(queue))));
        }
    }

    void refuse(FetchRequestData.FetchTopic topic, int partition, Errors error) {
        add(topic.topic(), topic.topicId(), partition).setErrorCode(error.code());
        hasRefusals = true;
    }

    /** The node id of a broker of this shard that the client can be sent to, or -1. */
    int nodeOf(String broker) {
        for (BrokerView view : cluster.directory().shard(cluster.shard()).getBrokersList()) {
            if (view.getName().equals(broker)
                    && view.getOnline()
                    && call.client().reaches(view)) {
                return view.getNodeId();
            }
        }
        return -1;
    }

    /** Takes over the batches. */
    FetchResponseData complete(List<Pulled> pulled) {
        pulled.forEach(this::fill);
        boolean isMaster = cluster.core().replica.isMaster();
        for (Listed each : listed.values()) {
            if (each.partition.errorCode() == 0) {
                // A slave may be behind, so it never says that a client is at the end.
                long least = isMaster ? 0 : each.askedOffset + 1;
                each.partition
                        .setLastStableOffset(
                                Math.max(cluster.core().lookup.isolation().stableOffset(each.queue), least))
                        .setHighWatermark(Math.max(cluster.core().store.endOffset(each.queue), least))
                        .setLogStartOffset(cluster.startOffset(each.queue));
            }
        }
        return response;
    }

    private void fill(Pulled pulled) {
        Listed known = listed.get(pulled.queue());
        if (known == null) {
            int topicId = QueueId.topicId(pulled.queue());
            Topic topic = cluster.directory().topic(topicId);
            if (topic == null) {
                pulled.batches().forEach(ReferenceCounted::release);
                hasRefusals = true;
                return;
            }
            boolean byId = call.version() >= FetchApi.TOPIC_ID_VERSION;
            known = new Listed(
                    pulled.queue(),
                    pulled.offset(),
                    add(
                            byId ? "" : topic.getName(),
                            byId ? call.client().idOf(topicId) : Uuid.ZERO_UUID,
                            QueueId.queue(pulled.queue())));
            listed.put(pulled.queue(), known);
        }
        FetchResponseData.PartitionData partition = known.partition;
        Errors error = switch (pulled.outcome()) {
            case BATCHES -> {
                bytes += partition
                        .setRecords(new StoredBatches(pulled.batches()))
                        .records()
                        .sizeInBytes();
                pulled.aborted().stream()
                        .sorted(Comparator.comparingLong(AbortedRanges.Range::firstOffset))
                        .forEach(range -> partition
                                .abortedTransactions()
                                .add(new FetchResponseData.AbortedTransaction()
                                        .setProducerId(range.producerId())
                                        .setFirstOffset(range.firstOffset())));
                yield Errors.NONE;
            }
            case ASK_A_SLAVE -> redirect(partition, pulled.slave());
            case ASK_THE_MASTER ->
                redirect(partition, cluster.directory().shard(cluster.shard()).getMaster());
            case NOT_HERE -> Errors.NOT_LEADER_OR_FOLLOWER;
            case OUT_OF_RANGE -> Errors.OFFSET_OUT_OF_RANGE;
            case TOPIC_DELETED -> Errors.UNKNOWN_TOPIC_OR_PARTITION;
            case DENIED -> Errors.TOPIC_AUTHORIZATION_FAILED;
            case UNREADABLE ->
                call.version() >= STORAGE_ERROR_VERSION ? Errors.KAFKA_STORAGE_ERROR : Errors.NOT_LEADER_OR_FOLLOWER;
        };
        partition.setErrorCode(error.code());
    }

    private Errors redirect(FetchResponseData.PartitionData partition, String broker) {
        int node = broker.equals(cluster.broker()) ? -1 : nodeOf(broker);
        partition.setPreferredReadReplica(node);
        return node < 0 ? Errors.NOT_LEADER_OR_FOLLOWER : Errors.NONE;
    }

    private FetchResponseData.PartitionData add(String name, Uuid id, int index) {
        FetchResponseData.PartitionData partition = new FetchResponseData.PartitionData()
                .setPartitionIndex(index)
                .setHighWatermark(-1)
                .setRecords(MemoryRecords.EMPTY)
                .setAbortedTransactions(readsCommitted ? new ArrayList<>() : null);
        topics.computeIfAbsent(name.isEmpty() ? id : name, _ -> {
                    response.responses()
                            .add(new FetchResponseData.FetchableTopicResponse()
                                    .setTopic(name)
                                    .setTopicId(id));
                    return response.responses().getLast();
                })
                .partitions()
                .add(partition);
        return partition;
    }
}

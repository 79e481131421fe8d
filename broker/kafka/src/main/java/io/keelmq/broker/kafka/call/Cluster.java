package io.keelmq.broker.kafka.call;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.directory.Nameservers;
import io.keelmq.broker.directory.Peers;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.shard.AdminRequest;
import io.keelmq.proto.wire.Permissions;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** This broker, and the cluster around it. */
public record Cluster(
        String shard,
        String broker,
        BrokerCore core,
        AccessList access,
        Nameservers nameservers,
        Peers peers,
        TransactionService transactions) {
    public Directory directory() {
        return nameservers.directory();
    }

    /** An unknown topic is given as one with id 0 and no queues. */
    public Topic topicOrEmpty(String name) {
        return Objects.requireNonNullElse(directory().topic(name), Topic.getDefaultInstance());
    }

    /** Completes on the client's event loop, once the directory has every topic that the nameserver has now. */
    public CompletableFuture<?> catchUpUnless(boolean isCurrentEnough, Call call) {
        return isCurrentEnough
                ? CompletableFuture.completedFuture(true)
                : nameservers
                        .catchUp()
                        .whenCompleteAsync((_, _) -> {}, call.client().channel().eventLoop());
    }

    /**
     * The id of a partition that this shard holds and the client may use.
     *
     * @param action or null to ask only that the client may see the topic
     * @throws ApiException otherwise. A topic that is not known is never called unknown, since this broker may just be behind.
     */
    public long queueHere(Call call, String topic, int partition, @Nullable Action action) {
        Permissions permissions = call.permissions();
        if (!(action == null ? permissions.seesTopic(topic) : permissions.allowsTopic(action, topic))) {
            throw Errors.TOPIC_AUTHORIZATION_FAILED.exception();
        }
        if (directory().topic(topic) instanceof Topic known
                && core.catalog.view().status(QueueId.of(known.getId(), partition)) == Catalog.QueueStatus.PRESENT) {
            return QueueId.of(known.getId(), partition);
        }
        throw Errors.NOT_LEADER_OR_FOLLOWER.exception();
    }

    /** What is wrong with the leader epoch that a client believes in, if it names one. */
    public Errors checkEpoch(int believed) {
        int epoch = core.replica.epoch();
        return believed < 0 || believed == epoch
                ? Errors.NONE
                : believed < epoch ? Errors.FENCED_LEADER_EPOCH : Errors.UNKNOWN_LEADER_EPOCH;
    }

    /** The queue's first offset that has not expired. */
    public long startOffset(long queue) {
        long start = core.store.startOffset(queue);
        return start == Long.MAX_VALUE ? 0 : start;
    }

    /** Asks the nameserver for a change in the client's name. */
    public CompletableFuture<?> administer(Call call, AdminRequest.Builder change) {
        return nameservers.administer(change.setUser(call.authorizer().user()).build());
    }
}

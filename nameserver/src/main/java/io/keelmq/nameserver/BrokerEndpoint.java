package io.keelmq.nameserver;

import io.grpc.stub.StreamObserver;
import io.keelmq.nameserver.access.Caller;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.shard.AdminRequest;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.CatalogVersion;
import io.keelmq.proto.shard.ClassicGroupGrant;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.shard.HeartbeatEcho;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.shard.Slot;

final class BrokerEndpoint extends BrokerServiceGrpc.BrokerServiceImplBase {
    private static final BrokerUpdate ECHO = BrokerUpdate.newBuilder()
            .setEcho(HeartbeatEcho.getDefaultInstance())
            .build();

    private final Calls calls;

    BrokerEndpoint(Calls calls) {
        this.calls = calls;
    }

    @Override
    public StreamObserver<BrokerMessage> attach(StreamObserver<BrokerUpdate> response) {
        return calls.converse(
                response,
                (term, _, outbox) -> term.shards().open(outbox),
                message -> message.hasHeartbeat() ? ECHO : null);
    }

    @Override
    public void listGroups(ListRequest request, StreamObserver<GroupList> response) {
        calls.answer(response, (term, _) -> term.listGroupsForBroker(request));
    }

    @Override
    public void getCatalogVersion(Done request, StreamObserver<CatalogVersion> response) {
        calls.answer(response, (term, _) -> versionOf(term));
    }

    @Override
    public void administer(AdminRequest request, StreamObserver<CatalogVersion> response) {
        calls.answerLater(response, (term, _, outbox) -> {
            Caller user = term.vouchedFor(request.getUser());
            Runnable done = () -> {
                outbox.send(versionOf(term));
                outbox.complete();
            };
            switch (request.getKindCase()) {
                case CREATE -> term.topics().createTopicsAs(user, request.getCreate());
                case EXPAND -> term.topics().expandTopic(administered(user, request.getExpand()));
                case CONFIGURE ->
                    term.topics().configureTopic(administered(user, request.getConfigure()), request.getTopicVersion());
                case DELETE -> {
                    user.permissions()
                            .requireTopic(Action.ADMINISTER, request.getDelete().getName());
                    term.topics().deleteTopic(request.getDelete().getName());
                }
                case CHANGE_USER -> {
                    user.permissions().requireCluster();
                    term.changeUser(request.getChangeUser(), user, done);
                    return;
                }
                case KIND_NOT_SET ->
                    throw new IllegalArgumentException("this nameserver does not know that change; upgrade it");
            }
            done.run();
        });
    }

    @Override
    public void findSlot(Slot request, StreamObserver<ShardView> response) {
        calls.answer(response, (term, _) -> term.findSlot(request.getNumber()));
    }

    @Override
    public void syncClassicGroup(ClassicGroupSync request, StreamObserver<ClassicGroupGrant> response) {
        calls.answer(response, (term, _) -> term.syncClassicGroup(request));
    }

    private static TopicSpec administered(Caller user, TopicSpec topic) {
        user.permissions().requireTopic(Action.ADMINISTER, topic.getName());
        return topic;
    }

    private static CatalogVersion versionOf(Term term) {
        return CatalogVersion.newBuilder().setVersion(term.catalog().version()).build();
    }
}

package io.keelmq.nameserver;

import io.grpc.stub.StreamObserver;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.group.DropSubscriptionRequest;
import io.keelmq.proto.group.DroppedTopics;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupQueue;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.wire.Permissions;

final class GroupEndpoint extends GroupServiceGrpc.GroupServiceImplBase {
    private static final MemberUpdate ECHO =
            MemberUpdate.newBuilder().setEcho(Done.getDefaultInstance()).build();

    private final Calls calls;

    GroupEndpoint(Calls calls) {
        this.calls = calls;
    }

    @Override
    public StreamObserver<MemberMessage> participate(StreamObserver<MemberUpdate> response) {
        return calls.converse(
                response,
                (term, caller, outbox) -> term.groups().open(caller, outbox),
                message -> message.hasHeartbeat() ? ECHO : null);
    }

    @Override
    public void listGroups(ListRequest request, StreamObserver<GroupList> response) {
        calls.answer(response, (term, caller) -> term.groups().list(request, caller.permissions()::seesGroup, false));
    }

    @Override
    public void describeGroup(GroupName request, StreamObserver<GroupPage> response) {
        calls.answerLater(response, (term, caller, outbox) -> {
            Permissions permissions = caller.permissions();
            permissions.requireSightOfGroup(request.getName());
            term.groups().describe(request, permissions::seesTopic, outbox::send);
            outbox.complete();
        });
    }

    @Override
    public void fenceGroup(GroupName request, StreamObserver<GroupToken> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireGroup(Action.ADMINISTER, request.getName());
            return term.groups().fence(request.getName());
        });
    }

    @Override
    public void deleteGroup(GroupName request, StreamObserver<GroupToken> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireGroup(Action.ADMINISTER, request.getName());
            return term.deleteGroup(request.getName());
        });
    }

    @Override
    public void dropSubscription(DropSubscriptionRequest request, StreamObserver<DroppedTopics> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireGroup(Action.ADMINISTER, request.getGroup());
            return term.dropSubscription(request);
        });
    }

    @Override
    public void restartQueue(GroupQueue request, StreamObserver<Done> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireGroup(Action.ADMINISTER, request.getGroup());
            caller.permissions().requireSightOfTopic(request.getTopic());
            term.groups().restart(request);
            return Done.getDefaultInstance();
        });
    }

    @Override
    public void openRedriveTopic(GroupQueue request, StreamObserver<Topic> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireGroup(Action.ADMINISTER, request.getGroup());
            caller.permissions().requireSightOfTopic(request.getTopic());
            return term.topics().openRedriveTopic(request, caller);
        });
    }
}

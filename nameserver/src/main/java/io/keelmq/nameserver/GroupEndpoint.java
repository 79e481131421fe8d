package io.keelmq.nameserver;

import io.grpc.stub.StreamObserver;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;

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
                (term, outbox) -> term.groups().open(outbox),
                message -> message.hasHeartbeat() ? ECHO : null);
    }

    @Override
    public void listGroups(ListRequest request, StreamObserver<GroupList> response) {
        calls.answer(response, term -> term.groups().list(request));
    }

    @Override
    public void describeGroup(GroupName request, StreamObserver<GroupPage> response) {
        calls.answerLater(response, (term, outbox) -> {
            term.groups().describe(request.getName(), outbox::send);
            outbox.complete();
        });
    }

    @Override
    public void fenceGroup(GroupName request, StreamObserver<GroupToken> response) {
        calls.answer(response, term -> term.groups().fence(request.getName()));
    }

    @Override
    public void deleteGroup(GroupName request, StreamObserver<GroupToken> response) {
        calls.answer(response, term -> term.groups().delete(request.getName()));
    }
}

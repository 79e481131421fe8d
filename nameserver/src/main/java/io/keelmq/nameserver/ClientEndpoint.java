package io.keelmq.nameserver;

import io.grpc.stub.StreamObserver;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.access.UserChange;
import io.keelmq.proto.access.UserList;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.KeyIndexRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardList;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.ShardSummary;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.control.WatchRequest;

final class ClientEndpoint extends ClientServiceGrpc.ClientServiceImplBase {
    private final Calls calls;
    private final String listener;

    ClientEndpoint(Calls calls, String listener) {
        this.calls = calls;
        this.listener = listener;
    }

    @Override
    public StreamObserver<WatchRequest> watch(StreamObserver<RouteUpdate> response) {
        return calls.converse(
                response, (term, caller, outbox) -> term.watches(listener).open(caller, outbox), request -> null);
    }

    @Override
    public void createTopics(CreateTopicsRequest request, StreamObserver<TopicList> response) {
        calls.answer(response, (term, caller) -> term.topics().createTopicsAs(caller, request));
    }

    @Override
    public void expandTopic(TopicSpec request, StreamObserver<Topic> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireTopic(Action.ADMINISTER, request.getName());
            return term.topics().expandTopic(request);
        });
    }

    @Override
    public void setRetention(TopicSpec request, StreamObserver<Topic> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireTopic(Action.ADMINISTER, request.getName());
            return term.topics().setRetention(request);
        });
    }

    @Override
    public void setKeyIndex(KeyIndexRequest request, StreamObserver<Topic> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireTopic(Action.ADMINISTER, request.getTopic());
            return term.topics().setKeyIndex(request.getTopic(), request.getOn());
        });
    }

    @Override
    public void deleteTopic(TopicName request, StreamObserver<Done> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireTopic(Action.ADMINISTER, request.getName());
            term.topics().deleteTopic(request.getName());
            return Done.getDefaultInstance();
        });
    }

    @Override
    public void listTopics(ListRequest request, StreamObserver<TopicList> response) {
        calls.answer(response, (term, caller) -> term.catalog().list(request, caller.permissions()::seesTopic));
    }

    @Override
    public void describeCluster(DescribeClusterRequest request, StreamObserver<ClusterView> response) {
        calls.answer(response, (term, _) -> term.describeCluster(listener));
    }

    @Override
    public void handOver(ElectionRequest request, StreamObserver<ShardRoute> response) {
        calls.answerLater(response, (term, caller, outbox) -> {
            caller.permissions().requireCluster();
            term.shards().handOver(request, listener, outbox);
        });
    }

    @Override
    public void forceElection(ElectionRequest request, StreamObserver<ShardRoute> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireCluster();
            return term.shards().forceElection(request, listener);
        });
    }

    @Override
    public void forgetBroker(ElectionRequest request, StreamObserver<ShardRoute> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireCluster();
            return term.shards().forget(request, listener);
        });
    }

    @Override
    public void listShards(DescribeClusterRequest request, StreamObserver<ShardList> response) {
        calls.answer(response, (term, _) -> term.intake().list());
    }

    @Override
    public void setIntake(ShardSummary request, StreamObserver<ShardSummary> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireCluster();
            return term.intake().set(request.getName(), request.getIntake());
        });
    }

    @Override
    public void removeShard(ShardSummary request, StreamObserver<Done> response) {
        calls.answer(response, (term, caller) -> {
            caller.permissions().requireCluster();
            term.removeShard(request);
            return Done.getDefaultInstance();
        });
    }

    @Override
    public void changeUser(UserChange request, StreamObserver<Done> response) {
        calls.answerLater(response, (term, caller, outbox) -> {
            caller.permissions().requireCluster();
            term.changeUser(request, caller, () -> {
                outbox.send(Done.getDefaultInstance());
                outbox.complete();
            });
        });
    }

    @Override
    public void listUsers(ListRequest request, StreamObserver<UserList> response) {
        calls.answer(response, (term, caller) -> term.users().list(request, caller));
    }
}

package io.keelmq.nameserver;

import io.grpc.stub.StreamObserver;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.control.WatchRequest;

final class ClientEndpoint extends ClientServiceGrpc.ClientServiceImplBase {
    private final Calls calls;

    ClientEndpoint(Calls calls) {
        this.calls = calls;
    }

    @Override
    public StreamObserver<WatchRequest> watch(StreamObserver<RouteUpdate> response) {
        return calls.converse(response, (term, outbox) -> term.watches().open(outbox), request -> null);
    }

    @Override
    public void createTopics(CreateTopicsRequest request, StreamObserver<TopicList> response) {
        calls.answer(response, term -> term.createTopics(request));
    }

    @Override
    public void expandTopic(TopicSpec request, StreamObserver<Topic> response) {
        calls.answer(response, term -> term.expandTopic(request));
    }

    @Override
    public void deleteTopic(TopicName request, StreamObserver<Done> response) {
        calls.answer(response, term -> {
            term.deleteTopic(request.getName());
            return Done.getDefaultInstance();
        });
    }

    @Override
    public void listTopics(ListRequest request, StreamObserver<TopicList> response) {
        calls.answer(response, term -> term.catalog().list(request));
    }

    @Override
    public void describeCluster(DescribeClusterRequest request, StreamObserver<ClusterView> response) {
        calls.answer(response, Term::describeCluster);
    }

    @Override
    public void handOver(ElectionRequest request, StreamObserver<ShardRoute> response) {
        calls.answerLater(response, (term, outbox) -> term.shards().handOver(request, outbox));
    }

    @Override
    public void forceElection(ElectionRequest request, StreamObserver<ShardRoute> response) {
        calls.answer(response, term -> term.shards().forceElection(request));
    }
}

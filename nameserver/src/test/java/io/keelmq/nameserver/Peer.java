package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;

import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.StreamObserver;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.wire.ProblemException;
import java.util.function.Consumer;
import java.util.function.Function;

/** The caller's end of one stream. */
final class Peer<I, O> implements StreamObserver<O> {
    private final Consumer<O> receiver;
    private final ClientCallStreamObserver<I> call;
    private volatile Problem problem;
    private volatile boolean ended;

    Peer(Function<StreamObserver<O>, StreamObserver<I>> method, Consumer<O> receiver) {
        this.receiver = receiver;
        this.call = (ClientCallStreamObserver<I>) method.apply(this);
    }

    synchronized void send(I message) {
        if (!ended) {
            call.onNext(message);
        }
    }

    synchronized void hangUp() {
        ended = true;
        call.cancel("hung up", null);
    }

    boolean hasEnded() {
        return ended;
    }

    Problem awaitProblem() {
        await().until(() -> problem != null);
        return problem;
    }

    @Override
    public void onNext(O message) {
        receiver.accept(message);
    }

    @Override
    public void onError(Throwable failure) {
        problem = ProblemException.fromGrpc(failure).problem();
        ended = true;
    }

    @Override
    public void onCompleted() {
        ended = true;
    }
}

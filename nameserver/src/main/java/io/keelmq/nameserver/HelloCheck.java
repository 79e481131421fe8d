package io.keelmq.nameserver;

import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.StatusRuntimeException;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import java.util.Objects;

/** Refuses a call from another cluster or protocol before it reaches a service. */
final class HelloCheck implements ServerInterceptor {
    private final StateThread state;

    HelloCheck(StateThread state) {
        this.state = state;
    }

    @Override
    public <I, O> ServerCall.Listener<I> interceptCall(
            ServerCall<I, O> call, Metadata headers, ServerCallHandler<I, O> next) {
        try {
            Handshake.check(headers.get(Handshake.GRPC_HEADER), state.clusterId());
        } catch (ProblemException problem) {
            StatusRuntimeException refusal = problem.toGrpc();
            call.close(refusal.getStatus(), Objects.requireNonNull(refusal.getTrailers()));
            return new ServerCall.Listener<>() {};
        }
        return next.startCall(call, headers);
    }
}

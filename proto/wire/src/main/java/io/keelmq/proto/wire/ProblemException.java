package io.keelmq.proto.wire;

import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.ProtoUtils;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;

/** A {@link Problem} on its way to or from a peer. It is an answer and not a bug, so it has no stack trace. */
public final class ProblemException extends RuntimeException {
    private static final Metadata.Key<Problem> TRAILER =
            Metadata.Key.of("keelmq-problem-bin", ProtoUtils.metadataMarshaller(Problem.getDefaultInstance()));

    private final Problem problem;

    public ProblemException(Problem problem) {
        super(problem.getMessage(), null, false, false);
        this.problem = problem;
    }

    /** Nothing changed, and the same request would fail again. */
    public static ProblemException permanent(ProblemCode code, String message) {
        return new ProblemException(describe(code, message).build());
    }

    /** Nothing changed, and the request may succeed later or elsewhere. */
    public static ProblemException retriable(ProblemCode code, String message) {
        return new ProblemException(describe(code, message).setRetriable(true).build());
    }

    /** The request may or may not have taken effect, and may be repeated. */
    public static ProblemException uncertain(ProblemCode code, String message) {
        return new ProblemException(describe(code, message)
                .setRetriable(true)
                .setOutcomeUnknown(true)
                .build());
    }

    /** The problem behind a failed gRPC call. One that carries none failed in transit. */
    public static ProblemException fromGrpc(Throwable failure) {
        Metadata trailers = Status.trailersFromThrowable(failure);
        Problem sent = trailers == null ? null : trailers.get(TRAILER);
        if (sent != null) {
            return new ProblemException(sent);
        }
        Status status = Status.fromThrowable(failure);
        Throwable cause = status.getCause();
        String detail = cause != null && cause.getMessage() != null ? cause.getMessage() : status.getDescription();
        return uncertain(
                ProblemCode.UNAVAILABLE,
                detail != null ? detail : status.getCode().name());
    }

    public StatusRuntimeException toGrpc() {
        Metadata trailers = new Metadata();
        trailers.put(TRAILER, problem);
        Status status = problem.getRetriable() ? Status.UNAVAILABLE : Status.FAILED_PRECONDITION;
        return status.withDescription(problem.getMessage()).asRuntimeException(trailers);
    }

    public Problem problem() {
        return problem;
    }

    public ProblemCode code() {
        return problem.getCode();
    }

    @Override
    public String getMessage() {
        return problem.getMessage();
    }

    private static Problem.Builder describe(ProblemCode code, String message) {
        return Problem.newBuilder().setCode(code).setMessage(message);
    }
}

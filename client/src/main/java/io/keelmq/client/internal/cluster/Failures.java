package io.keelmq.client.internal.cluster;

import io.grpc.StatusException;
import io.grpc.StatusRuntimeException;
import io.keelmq.client.AuthenticationException;
import io.keelmq.client.DamagedDataException;
import io.keelmq.client.DiskFullException;
import io.keelmq.client.FilterConflictException;
import io.keelmq.client.GroupActiveException;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.TopicExistsException;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.tls.TlsException;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;

/** Turns the wire's problems into the SDK's exceptions. */
public final class Failures {
    private Failures() {}

    public static KeelException of(Throwable failure) {
        return unwrap(failure) instanceof KeelException known ? known : of(problemOf(failure));
    }

    public static KeelException of(Problem problem) {
        String message = problem.getMessage();
        boolean unknown = problem.getOutcomeUnknown();
        if (problem.getRetriable()) {
            return problem.getCode() == ProblemCode.DISK_FULL
                    ? new DiskFullException(message, unknown)
                    : new UnavailableException(message, unknown, null);
        }
        if (problem.getCode() == ProblemCode.UNAUTHENTICATED) {
            return new AuthenticationException(message, unknown);
        }
        if (unknown) {
            return new KeelException(message, false, true, null);
        }
        return switch (problem.getCode()) {
            case DISK_FULL -> new DiskFullException(message, false);
            case UNKNOWN_TOPIC -> new UnknownTopicException(message);
            case TOPIC_EXISTS -> new TopicExistsException(message);
            case TOO_LARGE, TRANSACTION_TOO_LARGE -> new MessageTooLargeException(message);
            case UNKNOWN_GROUP -> new UnknownGroupException(message);
            case GROUP_ACTIVE -> new GroupActiveException(message);
            case FILTER_CONFLICT -> new FilterConflictException(message);
            case PERMISSION_DENIED -> new PermissionDeniedException(message);
            case DAMAGED -> new DamagedDataException(message);
            case BAD_REQUEST, UNKNOWN_SHARD -> new InvalidRequestException(message);
            default -> new KeelException(message);
        };
    }

    /** The problem behind a failed broker request or gRPC call. One that failed in transit is retriable. */
    public static Problem problemOf(Throwable failure) {
        Throwable cause = unwrap(failure);
        if (cause instanceof ProblemException known) {
            return known.problem();
        }
        TlsException tls = TlsException.behind(cause);
        if (tls != null) {
            return ProblemException.uncertain(ProblemCode.TLS_FAILED, describe(tls))
                    .problem();
        }
        if (cause instanceof StatusRuntimeException || cause instanceof StatusException) {
            Problem problem = ProblemException.fromGrpc(cause).problem();
            return problem.toBuilder().setMessage(plain(problem.getMessage())).build();
        }
        return ProblemException.uncertain(ProblemCode.UNAVAILABLE, describe(cause))
                .problem();
    }

    /** The code with which a request has failed, or {@code UNAVAILABLE} if it has not. */
    public static ProblemCode codeOf(CompletableFuture<?> request) {
        return request.handle((answer, failure) -> failure == null
                        ? ProblemCode.UNAVAILABLE
                        : problemOf(failure).getCode())
                .getNow(ProblemCode.UNAVAILABLE);
    }

    public static UnknownTopicException unknownTopic(String topic) {
        return new UnknownTopicException(
                "topic " + Names.quote(topic) + " does not exist; create it first, as with 'keelmq topic create'");
    }

    /** Leaves the thread interrupted. */
    public static KeelException interrupted(InterruptedException cause) {
        Thread.currentThread().interrupt();
        return new KeelException("interrupted while waiting for the cluster", true, true, cause);
    }

    static String describe(Throwable failure) {
        return failure.getMessage() == null ? failure.getClass().getSimpleName() : plain(failure.getMessage());
    }

    /** Drops what Netty puts around a socket error: the system call before it, and the resolved address after. */
    private static String plain(String message) {
        return message.replaceFirst("^\\w+\\(\\.\\.\\) failed[^:]*: ", "").replaceFirst(": \\S*/\\S+:\\d+$", "");
    }

    private static Throwable unwrap(Throwable failure) {
        Throwable cause = failure.getCause();
        boolean wrapper = failure instanceof CompletionException || failure instanceof ExecutionException;
        return wrapper && cause != null ? unwrap(cause) : failure;
    }
}

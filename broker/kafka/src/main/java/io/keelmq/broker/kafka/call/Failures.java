package io.keelmq.broker.kafka.call;

import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns the core's problems into Kafka's errors. Which error a client retries depends on the kind of request. */
public final class Failures {
    /** Clients repeat a refused Produce or Fetch at once, as while a master hands over, so refusals in a row are this far apart. */
    public static final long REFUSAL_PAUSE_MILLIS = 100;

    private static final Logger LOG = LoggerFactory.getLogger(Failures.class);

    private Failures() {}

    /** For a request to a partition's leader. */
    public static ApiError ofPartition(Throwable failure) {
        return translate(
                failure,
                problem -> switch (problem.code()) {
                    case PERMISSION_DENIED -> Errors.TOPIC_AUTHORIZATION_FAILED;
                    case DISK_FULL, DISK_STALLED, DAMAGED -> Errors.KAFKA_STORAGE_ERROR;
                    case TOO_FEW_IN_SYNC, FORMAT_LEVEL -> Errors.NOT_ENOUGH_REPLICAS;
                    case OUT_OF_SEQUENCE -> Errors.OUT_OF_ORDER_SEQUENCE_NUMBER;
                    case FENCED -> Errors.INVALID_PRODUCER_EPOCH;
                    case TRANSACTION_STATE -> Errors.INVALID_TXN_STATE;
                    case TRANSACTION_TOO_LARGE -> Errors.POLICY_VIOLATION;
                    default -> Errors.NOT_LEADER_OR_FOLLOWER;
                },
                Errors.KAFKA_STORAGE_ERROR);
    }

    /** For a request to a group's coordinator. {@code inUse} says that the SDK's members have the group. */
    public static ApiError ofGroup(Throwable failure, Errors inUse) {
        return translate(
                failure,
                problem -> switch (problem.code()) {
                    case GROUP_ACTIVE, TRANSACTION_BUSY -> inUse;
                    case PERMISSION_DENIED -> Errors.GROUP_AUTHORIZATION_FAILED;
                    case TOO_LARGE -> Errors.GROUP_MAX_SIZE_REACHED;
                    case NOT_MASTER, FENCED -> Errors.NOT_COORDINATOR;
                    default -> Errors.COORDINATOR_NOT_AVAILABLE;
                },
                Errors.COORDINATOR_NOT_AVAILABLE);
    }

    /** For a request to a transaction's coordinator. Older versions know another error for a producer that is {@code fenced}. */
    public static ApiError ofTransaction(Throwable failure, Errors fenced) {
        return translate(
                failure,
                problem -> switch (problem.code()) {
                    case FENCED -> fenced;
                    case TRANSACTION_STATE -> Errors.INVALID_TXN_STATE;
                    case TRANSACTION_BUSY -> Errors.CONCURRENT_TRANSACTIONS;
                    case UNKNOWN_PRODUCER -> Errors.INVALID_PRODUCER_ID_MAPPING;
                    case TOO_LARGE, TRANSACTION_TOO_LARGE -> Errors.INVALID_COMMIT_OFFSET_SIZE;
                    case NOT_MASTER -> Errors.NOT_COORDINATOR;
                    default -> Errors.COORDINATOR_NOT_AVAILABLE;
                },
                Errors.COORDINATOR_NOT_AVAILABLE);
    }

    /** For a change that the nameserver makes. {@code invalid} says that it refused what was asked. */
    public static ApiError ofChange(Throwable failure, Errors invalid) {
        return translate(
                failure,
                problem -> switch (problem.code()) {
                    case PERMISSION_DENIED -> Errors.TOPIC_AUTHORIZATION_FAILED;
                    case TOPIC_EXISTS -> Errors.TOPIC_ALREADY_EXISTS;
                    case UNKNOWN_TOPIC -> Errors.UNKNOWN_TOPIC_OR_PARTITION;
                    case TOO_LARGE -> Errors.POLICY_VIOLATION;
                    default -> problem.problem().getRetriable() ? Errors.REQUEST_TIMED_OUT : invalid;
                },
                Errors.UNKNOWN_SERVER_ERROR);
    }

    /** As the other {@code inTurn}, with a step that may throw or fail, and is then answered by {@code refused}. */
    public static <I, R> CompletableFuture<List<R>> inTurn(
            Iterable<I> items, Function<I, CompletableFuture<R>> step, BiFunction<I, Throwable, R> refused) {
        return inTurn(
                items,
                item -> CompletableFuture.completedFuture(item)
                        .thenCompose(step)
                        .exceptionally(failure -> refused.apply(item, ColdPool.causeOf(failure))));
    }

    /** Answers a request's items one after another, so that a long list cannot flood the nameserver. */
    public static <I, R> CompletableFuture<List<R>> inTurn(Iterable<I> items, Function<I, CompletableFuture<R>> step) {
        List<R> results = new ArrayList<>();
        CompletableFuture<?> last = CompletableFuture.completedFuture(true);
        for (I item : items) {
            last = last.thenCompose(_ -> step.apply(item)).thenAccept(results::add);
        }
        return last.thenApply(_ -> results);
    }

    private static ApiError translate(
            Throwable failure, Function<ProblemException, Errors> byProblem, Errors unexpected) {
        Throwable cause = ColdPool.causeOf(failure);
        return switch (cause) {
            case ApiException own -> ApiError.fromThrowable(own);
            case ProblemException problem -> new ApiError(byProblem.apply(problem), problem.getMessage());
            case RejectedExecutionException _ ->
                translate(
                        ProblemException.retriable(ProblemCode.UNAVAILABLE, "the broker is stopping; try again"),
                        byProblem,
                        unexpected);
            default -> {
                LOG.error("Cannot answer a Kafka client", cause);
                yield new ApiError(unexpected, "the broker failed; see its log");
            }
        };
    }
}

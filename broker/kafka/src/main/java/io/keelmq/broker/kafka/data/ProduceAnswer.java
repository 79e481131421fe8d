package io.keelmq.broker.kafka.data;

import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.ForeignBatch;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.wire.ProblemException;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** Builds one Produce response, and completes it once every partition has its outcome. Event loop. */
final class ProduceAnswer {
    final ProduceResponseData response = new ProduceResponseData();
    final CompletableFuture<ProduceResponseData> done = new CompletableFuture<>();

    private final short version;
    private final boolean silent;
    private final RequestGate gate;
    private final Refusals refusals;

    /** The partitions that are being written, and one more while the request is being read. */
    private int openParts = 1;

    private @Nullable Errors firstError;

    /** A silent request has {@code acks=0}. */
    ProduceAnswer(short version, boolean silent, RequestGate gate, Refusals refusals) {
        this.version = version;
        this.silent = silent;
        this.gate = gate;
        this.refusals = refusals;
    }

    void openPart() {
        openParts++;
    }

    void closePart() {
        if (--openParts > 0) {
            return;
        }
        if (silent && firstError != null) {
            done.completeExceptionally(firstError.exception());
        } else {
            done.complete(response.setThrottleTimeMs(gate.sendPauseMillis()));
        }
    }

    void refuse(PartitionProduceResponse result, ForeignBatch.Fault fault) {
        Errors error = switch (fault.kind()) {
            case CORRUPT -> Errors.CORRUPT_MESSAGE;
            case INVALID -> Errors.INVALID_RECORD;
            case TOO_LARGE -> Errors.MESSAGE_TOO_LARGE;
        };
        refusals.count(Problem.newBuilder()
                .setCode(error == Errors.MESSAGE_TOO_LARGE ? ProblemCode.TOO_LARGE : ProblemCode.MALFORMED_BATCH)
                .build());
        refuse(result, error, fault.reason());
    }

    void refuse(PartitionProduceResponse result, Throwable failure) {
        if (failure instanceof ProblemException problem) {
            refusals.count(problem.problem());
        }
        Errors error = Failures.ofPartition(failure).error();
        // Clients of version 3 do not know that a storage error can be retried.
        refuse(
                result,
                error == Errors.KAFKA_STORAGE_ERROR && version <= 3 ? Errors.NOT_LEADER_OR_FOLLOWER : error,
                failure.getMessage());
    }

    private void refuse(PartitionProduceResponse result, Errors error, @Nullable String reason) {
        result.setErrorCode(error.code()).setErrorMessage(reason).setBaseOffset(-1);
        firstError = Objects.requireNonNullElse(firstError, error);
    }
}

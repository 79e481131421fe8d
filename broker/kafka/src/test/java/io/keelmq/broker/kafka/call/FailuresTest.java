package io.keelmq.broker.kafka.call;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.junit.jupiter.api.Test;

class FailuresTest {
    @Test
    void workThatAStoppingBrokerRejectsSendsTheClientToAnotherLeader() {
        ApiError error = Failures.ofPartition(new CompletionException(new RejectedExecutionException()));

        assertThat(error.error()).isEqualTo(Errors.NOT_LEADER_OR_FOLLOWER);
        assertThat(error.message()).contains("stopping");
    }
}

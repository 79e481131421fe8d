package io.keelmq.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.BrokerDescription;
import io.keelmq.client.BrokerStats;
import io.keelmq.client.ClusterStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TrafficTest {
    private static final Snapshot BEFORE = snapshot(10, 1_000, 1, 1_000, 1_000);

    @Test
    void ratesAndPercentilesAreOfTheIntervalAlone() {
        Traffic traffic = Traffic.between(BEFORE, snapshot(12, 1_100, 2, 1_050, 1_100));

        assertThat(traffic.messagesIn()).isEqualTo(50);
        assertThat(traffic.medianMillis()).isEqualTo(1);
        assertThat(traffic.p99Millis()).isBetween(9_000.0, 9_900.0);
    }

    @Test
    void sendsThatNoBucketHasAreSlowOnlyIfTheTotalTimeSaysSo() {
        assertThat(Traffic.between(BEFORE, snapshot(12, 1_100, 2, 1_090, 1_090)).p99Millis())
                .isLessThan(1);
        assertThat(Traffic.between(BEFORE, snapshot(12, 1_100, 200, 1_090, 1_090))
                        .p99Millis())
                .isEqualTo(10_000);
    }

    @Test
    void aRestartedBrokerGivesNoFigures() {
        Traffic traffic = Traffic.between(BEFORE, snapshot(1, 5, 1, 5, 5));

        assertThat(traffic.messagesIn()).isZero();
        assertThat(traffic.p99Millis()).isNaN();
    }

    private static Snapshot snapshot(
            int uptime, long sends, int sendSeconds, long withinMillisecond, long withinTenSeconds) {
        BrokerDescription broker = new BrokerDescription(
                new BrokerStats(
                        Duration.ofSeconds(uptime),
                        sends,
                        Duration.ofSeconds(sendSeconds),
                        sends,
                        0,
                        0,
                        0,
                        0,
                        0,
                        List.of()),
                List.of(
                        new BrokerDescription.LatencyBucket(Duration.ofMillis(1), withinMillisecond),
                        new BrokerDescription.LatencyBucket(Duration.ofSeconds(10), withinTenSeconds)),
                new BrokerDescription.Log(0, 0, 0, 0, 0),
                0,
                List.of(),
                Map.of(),
                List.of());
        return new Snapshot(
                Instant.EPOCH,
                new ClusterStatus("", "", List.of()),
                List.of(),
                Map.of(new Snapshot.Replica("s", "b"), broker),
                Map.of(),
                null);
    }
}

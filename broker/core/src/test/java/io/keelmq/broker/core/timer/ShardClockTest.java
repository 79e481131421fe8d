package io.keelmq.broker.core.timer;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ShardClockTest {
    private static final long START = 1_800_000_000_000L;
    private static final long HOUR = Duration.ofHours(1).toMillis();

    private long elapsed;
    private long jump;
    private final ShardClock clock = new ShardClock(() -> START + elapsed + jump, () -> elapsed * 1_000_000);

    @Test
    void aJumpEitherWayIsIgnoredUntilItHasLasted() {
        for (long step : new long[] {HOUR, -HOUR, 0, HOUR}) {
            jump = step;
            pass(ShardClock.PATIENCE.minusSeconds(5));
            assertThat(clock.dueMillis()).isEqualTo(START + elapsed);
            assertThat(clock.skewMillis()).isEqualTo(Math.abs(step));
        }
        pass(Duration.ofSeconds(10));
        assertThat(clock.dueMillis()).isEqualTo(START + elapsed + HOUR);
    }

    @Test
    void aBrokerThatIsAheadWaitsForTheOtherEvenAfterItHasGone() {
        clock.hear("b", START - HOUR);
        pass(Duration.ofMinutes(5));
        assertThat(clock.dueMillis()).isEqualTo(START - HOUR + elapsed);
        pass(ShardClock.PATIENCE);
        assertThat(clock.dueMillis()).isEqualTo(START + elapsed);
    }

    @Test
    void oneReplicaOfThreeThatIsBehindHoldsNothingUp() {
        clock.hear("b", START - HOUR);
        clock.hear("c", START - 20);
        assertThat(clock.dueMillis()).isEqualTo(START);
    }

    @Test
    void aReportThatWasHeldUpDoesNotCountAsAClockThatIsBehind() {
        clock.hear("b", START);
        pass(Duration.ofSeconds(8));
        clock.hear("b", START + 100);
        assertThat(clock.dueMillis()).isEqualTo(START + elapsed);
    }

    private void pass(Duration time) {
        for (long second = 0; second < time.toSeconds(); second++) {
            elapsed += 1_000;
            clock.check();
        }
    }
}

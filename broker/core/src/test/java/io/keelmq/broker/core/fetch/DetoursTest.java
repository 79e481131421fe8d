package io.keelmq.broker.core.fetch;

import static io.keelmq.broker.core.fetch.Detours.FIRST_HOLD_NANOS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class DetoursTest {
    private final Detours detours = new Detours();

    @Test
    void aClientThatReadsAtTheSlaveIsAlwaysSentThereAgain() {
        for (long offset = 0; offset < 10; offset++) {
            assertThat(detours.allows(1, offset, 0, 1)).isTrue();
        }
    }

    @Test
    void aClientThatKeepsReturningWithNothingIsKeptTwiceAsLongEachTime() {
        assertThat(List.of(allows(0), allows(0), allows(0))).containsExactly(true, true, false);
        assertThat(allows(FIRST_HOLD_NANOS - 1)).isFalse();
        assertThat(allows(FIRST_HOLD_NANOS)).isTrue();

        assertThat(allows(FIRST_HOLD_NANOS)).isFalse();
        assertThat(allows(3 * FIRST_HOLD_NANOS - 1)).isFalse();
        assertThat(allows(3 * FIRST_HOLD_NANOS)).isTrue();
    }

    @Test
    void catchingUpEndsTheHold() {
        assertThat(List.of(allows(0), allows(0), allows(0))).endsWith(false);
        detours.onCaughtUp(1);
        assertThat(allows(0)).isTrue();
    }

    private boolean allows(long nowNanos) {
        return detours.allows(1, 5, nowNanos, 1);
    }
}

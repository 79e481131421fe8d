package io.keelmq.broker.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WatchdogTest {
    private final Watchdog watchdog = new Watchdog(3);

    @Test
    void aThreadIsStuckAfterTooManyTicksWithoutProgressAndUntilItMakesSome() {
        for (int progress = 1; progress <= 2; progress++) {
            for (int idleTicks = 0; idleTicks <= 5; idleTicks++) {
                watchdog.tick(progress);
                assertThat(watchdog.isStuck())
                        .as("after %d idle ticks", idleTicks)
                        .isEqualTo(idleTicks > 3);
            }
        }
    }
}

package io.keelmq.broker.read;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class ThrottleTest {
    @Test
    void turnsAreSpacedByTheBytesBeforeThem() {
        Throttle throttle = new Throttle(1000, 0);

        assertThat(throttle.book(500, 0)).isZero();
        assertThat(throttle.book(100, 0)).isEqualTo(MILLISECONDS.toNanos(500));
        assertThat(throttle.book(100, MILLISECONDS.toNanos(200))).isEqualTo(MILLISECONDS.toNanos(400));
    }

    @Test
    void aQuietHourEarnsNoBurst() {
        Throttle throttle = new Throttle(1000, 0);
        long later = SECONDS.toNanos(3600);

        assertThat(throttle.book(1000, later)).isZero();
        assertThat(throttle.book(1000, later)).isEqualTo(MILLISECONDS.toNanos(990));
    }

    @Test
    void aRateOfZeroSetsNoLimit() {
        Throttle throttle = new Throttle(0, 0);
        throttle.book(1L << 30, 0);

        assertThat(throttle.book(1L << 30, 0)).isZero();
    }
}

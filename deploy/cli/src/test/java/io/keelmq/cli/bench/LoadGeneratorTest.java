package io.keelmq.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class LoadGeneratorTest {
    private static final Load STEADY = new Load(1_000, 64, 3, Duration.ZERO, Duration.ofMillis(500), true, 1 << 20);

    /** Delivers each message at once, except that the tenth meets a fault. */
    private abstract static class Faulty implements Target {
        private Consumer<byte[]> reader;

        abstract void atTheTenth(Runnable deliver, BiConsumer<Object, Throwable> outcome);

        @Override
        public void send(int queue, byte[] body, BiConsumer<Object, Throwable> outcome) {
            if (Stamp.sequence(body) == 9) {
                atTheTenth(() -> reader.accept(body), outcome);
            } else {
                reader.accept(body);
                outcome.accept(null, null);
            }
        }

        @Override
        public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
            reader = bodies;
        }
    }

    @Test
    void oneStallShowsInEveryMessageThatItDelayed() {
        Measurement result = run((deliver, outcome) -> {
            long until = System.nanoTime() + Duration.ofMillis(400).toNanos();
            while (System.nanoTime() < until) {
                LockSupport.parkNanos(until - System.nanoTime());
            }
            deliver.run();
            outcome.accept(null, null);
        });

        assertThat(result.sent())
                .isEqualTo(500)
                .isEqualTo(result.acknowledged())
                .isEqualTo(result.received());
        assertThat(result.endToEndMicros().p50()).isGreaterThan(100_000);
        assertThat(result.acknowledgeMicros().p50()).isGreaterThan(100_000);
    }

    @Test
    void aLostMessageFailsTheRun() {
        assertThatThrownBy(() -> run((_, outcome) -> outcome.accept(null, null)))
                .hasMessageContaining("queue 0 gave message 12 where 9 was due");
    }

    @Test
    void aRepeatedMessageFailsTheRun() {
        assertThatThrownBy(() -> run((deliver, _) -> {
                    deliver.run();
                    deliver.run();
                }))
                .hasMessageContaining("queue 0 gave message 9 where 12 was due");
    }

    @Test
    void aRefusedSendFailsTheRun() {
        assertThatThrownBy(() -> run((_, outcome) -> outcome.accept(null, new IOException("the disk is full"))))
                .hasMessageContaining("the disk is full");
    }

    private static Measurement run(BiConsumer<Runnable, BiConsumer<Object, Throwable>> fault) {
        Target target = new Faulty() {
            @Override
            void atTheTenth(Runnable deliver, BiConsumer<Object, Throwable> outcome) {
                fault.accept(deliver, outcome);
            }
        };
        return new LoadGenerator(STEADY, target, (_, _) -> {}).run();
    }
}

package io.keelmq.client.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class TransactionalProgressTest {
    private final TransactionalProgress progress = new TransactionalProgress(1, "a", 1, 1, () -> 80, () -> {});

    @Test
    void whatWasConsumedBeforeATruncationDoesNotCoverTheNewMessages() {
        progress.take(99);
        progress.committed(100);
        progress.doubt(110, () -> true);

        progress.truncated(80);

        assertThat(progress.uncoveredFrom()).isEqualTo(80);
        assertThat(progress.settlesAsConsumed(90)).isFalse();
        progress.take(84);
        progress.committed(85);
        assertThat(progress.standing())
                .isEqualTo(new TransactionalProgress.Standing(85, TransactionalProgress.NONE, false));
    }
}

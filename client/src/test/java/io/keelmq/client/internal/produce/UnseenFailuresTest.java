package io.keelmq.client.internal.produce;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.KeelException;
import io.keelmq.client.Receipt;
import io.keelmq.client.UnknownTopicException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@SuppressWarnings("FutureReturnValueIgnored")
class UnseenFailuresTest {
    private final KeelException cause = new UnknownTopicException("no such topic");

    private final UnseenFailures unseen = new UnseenFailures();

    static Stream<Consumer<CompletableFuture<Receipt>>> waysToSee() {
        return Stream.of(
                send -> send.whenComplete((receipt, failure) -> {}),
                send -> send.handleAsync((receipt, failure) -> 0, Runnable::run),
                send -> send.exceptionally(failure -> null),
                send -> send.thenApply(Receipt::offset).exceptionally(failure -> -1L));
    }

    @ParameterizedTest
    @MethodSource("waysToSee")
    void aCallbackForFailuresSeesThemBeforeOrAfter(Consumer<CompletableFuture<Receipt>> look) {
        PendingSend early = new PendingSend();
        look.accept(early);
        unseen.fail(early, cause);
        look.accept(failed());

        assertThatCode(unseen::report).doesNotThrowAnyException();
    }

    @Test
    void waitingSeesAFailureButAWaitThatEndsFirstDoesNot() {
        assertThatThrownBy(failed()::join).hasCause(cause);
        assertThatThrownBy(failed()::get).hasCause(cause);
        PendingSend ofMany = new PendingSend();
        CompletableFuture<Void> all = CompletableFuture.allOf(ofMany, new PendingSend());
        unseen.fail(ofMany, cause);
        assertThat(all).isNotDone();
        PendingSend late = new PendingSend();
        assertThatThrownBy(() -> late.get(0, TimeUnit.SECONDS)).isInstanceOf(TimeoutException.class);
        unseen.fail(late, cause);

        assertThatThrownBy(unseen::report).hasMessageStartingWith("1 send(s) failed");
    }

    @Test
    void aCallbackForSuccessAloneSeesNothing() {
        PendingSend send = new PendingSend();
        CompletableFuture<Void> ignored = send.thenAccept(receipt -> {});
        unseen.fail(send, cause);

        assertThatThrownBy(unseen::report).hasCause(cause);
    }

    @Test
    void aTimeoutAloneSeesNothing() {
        PendingSend send = new PendingSend();
        send.orTimeout(1, TimeUnit.MILLISECONDS);

        assertThat(send.awaitUnobserved()).isInstanceOf(TimeoutException.class);
        assertThat(send.isSeen()).isFalse();
        unseen.fail(send, cause);
        assertThatThrownBy(unseen::report).hasCause(cause);
    }

    @Test
    void aValueOnTimeoutSeesNothing() {
        PendingSend send = new PendingSend();
        send.thenApply(receipt -> "sent").completeOnTimeout("late", 1, TimeUnit.HOURS);

        unseen.fail(send, cause);

        assertThatThrownBy(unseen::report).hasCause(cause);
    }

    @Test
    void anyNumberIsCountedExactlyAndReportedOnce() {
        List<PendingSend> sends = Stream.generate(this::failed).limit(5_000).toList();
        sends.subList(0, 4_998)
                .forEach(send -> assertThat(send.isCompletedExceptionally()).isTrue());

        assertThatThrownBy(unseen::report)
                .hasMessageStartingWith("2 send(s) failed")
                .hasMessageEndingWith("no such topic");
        assertThatCode(unseen::report).doesNotThrowAnyException();
    }

    private PendingSend failed() {
        PendingSend send = new PendingSend();
        unseen.fail(send, cause);
        return send;
    }
}

package io.keelmq.cli.messages;

import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelException;
import io.keelmq.client.Receipt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/** Counts the outcomes of {@code produce}'s sends, and keeps the failure of the earliest line. */
final class Acknowledgements {
    private record Failure(long line, Throwable cause) {}

    private final LongAdder acknowledged = new LongAdder();
    private final LongAdder unknown = new LongAdder();
    private final AtomicReference<@Nullable Failure> earliest = new AtomicReference<>();
    private long sent;

    void track(long line, CompletableFuture<Receipt> send) {
        sent++;
        var _ = send.whenComplete((_, cause) -> {
            if (cause == null) {
                acknowledged.increment();
                return;
            }
            if (cause instanceof KeelException refusal && refusal.mayBeStored()) {
                unknown.increment();
            }
            earliest.updateAndGet(known -> known != null && known.line < line ? known : new Failure(line, cause));
        });
    }

    boolean anyFailed() {
        return earliest.get() != null;
    }

    long acknowledged() {
        return acknowledged.sum();
    }

    /** Call it once the producer is closed. */
    void requireAll() {
        Failure failure = earliest.get();
        if (failure != null) {
            throw new CommandException(
                    "line " + failure.line + ": " + failure.cause.getMessage() + " (" + this + ")", failure.cause);
        }
        if (acknowledged() != sent) {
            throw new CommandException("only " + this + ", of " + Words.number(sent));
        }
    }

    @Override
    public String toString() {
        String doubt = unknown.sum() == 0 ? "" : ", and " + Words.number(unknown.sum()) + " more may be stored";
        return Words.count(acknowledged(), "message") + " acknowledged" + doubt;
    }
}

package io.keelmq.client.internal.produce;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A future that notices when a caller learns of its failure, or arranges to. A stage such as {@code thenAccept} only
 * passes a failure on, so it is one of these too.
 */
abstract class ObservedFuture<T> extends CompletableFuture<T> {
    abstract void markSeen();

    /** Asking this does not count as seeing the failure. */
    final boolean hasFailed() {
        return super.isCompletedExceptionally();
    }

    /** Tells the failure, or null, which does not count as seeing it either. */
    final void whenDoneUnobserved(Consumer<@Nullable Throwable> action) {
        CompletableFuture<T> unused = super.whenComplete((value, thrown) -> action.accept(thrown));
    }

    /** Waits, and returns the failure or null, which does not count as seeing it either. */
    final @Nullable Throwable awaitUnobserved() {
        CompletableFuture<@Nullable Throwable> failure = new CompletableFuture<>();
        whenDoneUnobserved(failure::complete);
        return failure.join();
    }

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        ObservedFuture<T> source = this;
        return new ObservedFuture<>() {
            @Override
            void markSeen() {
                source.markSeen();
            }
        };
    }

    @Override
    public final CompletableFuture<T> orTimeout(long timeout, TimeUnit unit) {
        return onTimeout(timeout, unit, this::completeExceptionally);
    }

    @Override
    public final CompletableFuture<T> completeOnTimeout(T value, long timeout, TimeUnit unit) {
        return onTimeout(timeout, unit, late -> complete(value));
    }

    /** The JDK stops its own timers by {@link #whenComplete}, which would count as seeing the failure. */
    private CompletableFuture<T> onTimeout(long timeout, TimeUnit unit, Function<Throwable, Boolean> action) {
        CompletableFuture<Boolean> timer = new CompletableFuture<Boolean>().orTimeout(timeout, unit);
        CompletableFuture<Boolean> unused = timer.exceptionally(action);
        whenDoneUnobserved(failure -> timer.complete(true));
        return this;
    }

    @Override
    public final T join() {
        markSeen();
        return super.join();
    }

    @Override
    public final T get() throws InterruptedException, ExecutionException {
        try {
            return super.get();
        } catch (ExecutionException failed) {
            markSeen();
            throw failed;
        }
    }

    @Override
    public final T get(long timeout, TimeUnit unit) throws InterruptedException, ExecutionException, TimeoutException {
        try {
            return super.get(timeout, unit);
        } catch (ExecutionException failed) {
            markSeen();
            throw failed;
        }
    }

    @Override
    public final T getNow(T valueIfAbsent) {
        return isDone() ? join() : valueIfAbsent;
    }

    @Override
    public final boolean isCompletedExceptionally() {
        boolean failed = super.isCompletedExceptionally();
        if (failed) {
            markSeen();
        }
        return failed;
    }

    @Override
    public final CompletableFuture<T> whenComplete(BiConsumer<? super T, ? super Throwable> action) {
        markSeen();
        return super.whenComplete(action);
    }

    @Override
    public final CompletableFuture<T> whenCompleteAsync(BiConsumer<? super T, ? super Throwable> action) {
        markSeen();
        return super.whenCompleteAsync(action);
    }

    @Override
    public final CompletableFuture<T> whenCompleteAsync(
            BiConsumer<? super T, ? super Throwable> action, Executor executor) {
        markSeen();
        return super.whenCompleteAsync(action, executor);
    }

    @Override
    public final <U> CompletableFuture<U> handle(BiFunction<? super T, Throwable, ? extends U> action) {
        markSeen();
        return super.handle(action);
    }

    @Override
    public final <U> CompletableFuture<U> handleAsync(BiFunction<? super T, Throwable, ? extends U> action) {
        markSeen();
        return super.handleAsync(action);
    }

    @Override
    public final <U> CompletableFuture<U> handleAsync(
            BiFunction<? super T, Throwable, ? extends U> action, Executor executor) {
        markSeen();
        return super.handleAsync(action, executor);
    }

    @Override
    public final CompletableFuture<T> exceptionally(Function<Throwable, ? extends T> action) {
        markSeen();
        return super.exceptionally(action);
    }

    @Override
    public final CompletableFuture<T> exceptionallyAsync(Function<Throwable, ? extends T> action) {
        markSeen();
        return super.exceptionallyAsync(action);
    }

    @Override
    public final CompletableFuture<T> exceptionallyAsync(Function<Throwable, ? extends T> action, Executor executor) {
        markSeen();
        return super.exceptionallyAsync(action, executor);
    }

    @Override
    public final CompletableFuture<T> exceptionallyCompose(Function<Throwable, ? extends CompletionStage<T>> action) {
        markSeen();
        return super.exceptionallyCompose(action);
    }

    @Override
    public final CompletableFuture<T> exceptionallyComposeAsync(
            Function<Throwable, ? extends CompletionStage<T>> action) {
        markSeen();
        return super.exceptionallyComposeAsync(action);
    }

    @Override
    public final CompletableFuture<T> exceptionallyComposeAsync(
            Function<Throwable, ? extends CompletionStage<T>> action, Executor executor) {
        markSeen();
        return super.exceptionallyComposeAsync(action, executor);
    }
}

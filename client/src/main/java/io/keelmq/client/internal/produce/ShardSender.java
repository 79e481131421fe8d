package io.keelmq.client.internal.produce;

import io.keelmq.client.Durability;
import io.keelmq.client.KeelException;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.data.Welcome;
import io.netty.channel.EventLoop;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Takes one shard's requests from its {@link RequestAccumulator} to its master, on one event loop.
 *
 * <p>There is no linger. The open request leaves whenever few are unanswered, so an idle producer sends at once and a
 * busy one batches for a round trip. Full requests leave for as long as the broker's window has room.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class ShardSender implements Sequencer.Outcomes<PendingRequest> {
    /** With two, a message seldom waits for another's round trip; with more, batches shrink for no gain. */
    private static final int EAGER_REQUESTS = 2;

    /**
     * An answer at {@code DISK} waits for an fsync, which readers need not. So a small open request waits only this long
     * for one, while the window has room.
     */
    private static final long DISK_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    /** One that has passed this within that time is filling fast, and is cheaper to send when it is full. */
    private static final int SMALL_REQUEST_BYTES = 64 << 10;

    private static final long LONGEST_TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** The request between the accumulator and the sequencer. */
    private record Staged(PendingRequest request, CompletableFuture<Void> sealed) {}

    final RequestAccumulator accumulator;

    private final String shard;
    private final ProducerConfig config;
    private final EventLoop loop;
    private final Callbacks callbacks;
    private final TopicHolds holds;
    private final Executor compressor;
    private final MasterConnection connection;
    private final Sequencer<PendingRequest> sequencer;
    private final LongConsumer retries;
    private final long tickNanos;
    private @Nullable Staged staged;
    private boolean ticking;
    private boolean awaitsDisk;

    ShardSender(
            Cluster cluster,
            String shard,
            ProducerConfig config,
            RequestAccumulator accumulator,
            Callbacks callbacks,
            TopicHolds holds,
            Executor compressor,
            LongSupplier newProducerId) {
        this.shard = shard;
        this.config = config;
        this.accumulator = accumulator;
        this.callbacks = callbacks;
        this.holds = holds;
        this.compressor = compressor;
        loop = cluster.nextLoop();
        connection = new MasterConnection(
                cluster, shard, loop, this::pump, refusal -> failOlderThan(System.nanoTime(), () -> refusal));
        sequencer = new Sequencer<>(newProducerId, this);
        retries = cluster.meters().counter("send.retries");
        tickNanos = Math.min(LONGEST_TICK_NANOS, config.sendTimeout().toNanos() / 4);
    }

    /** From any thread, as are the next three. */
    boolean isHealthy() {
        return connection.isHealthy();
    }

    void wake() {
        loop.execute(this::pump);
    }

    void routeChanged() {
        loop.execute(() -> {
            connection.routeChanged();
            pump();
        });
    }

    /** Once every request has settled. */
    void close() {
        loop.execute(connection::close);
    }

    private void pump() {
        OwnerThread.check(loop);
        if (isIdle()) {
            return;
        }
        if (!ticking) {
            ticking = true;
            loop.schedule(this::tick, tickNanos, TimeUnit.NANOSECONDS);
        }
        for (BrokerConnection master = connection.usable(); master != null; master = connection.usable()) {
            Sequencer.Slot<PendingRequest> slot = nextAttempt(master.welcome());
            if (slot == null) {
                return;
            }
            send(master, slot);
        }
    }

    private Sequencer.@Nullable Slot<PendingRequest> nextAttempt(Welcome limits) {
        Sequencer.Slot<PendingRequest> again = sequencer.nextResend();
        if (again != null) {
            retries.accept(1);
            return again;
        }
        if (!sequencer.hasRoom(limits.getSendWindow())) {
            return null;
        }
        PendingRequest request = nextSealed(limits);
        return request == null ? null : sequencer.number(request, System.nanoTime());
    }

    private @Nullable PendingRequest nextSealed(Welcome limits) {
        int limitBytes = Math.min(limits.getMaxSendBytes(), limits.getMaxBatchBytes());
        if (staged == null) {
            accumulator.limitTo(limitBytes);
            stage(accumulator.take(sequencer.size() < EAGER_REQUESTS));
            if (staged == null && config.durability() == Durability.DISK && !awaitsDisk && !accumulator.isEmpty()) {
                awaitsDisk = true;
                loop.schedule(this::stopAwaitingDisk, DISK_WAIT_NANOS, TimeUnit.NANOSECONDS);
            }
        }
        if (staged == null || !staged.sealed().isDone()) {
            return null;
        }
        PendingRequest request = staged.request();
        KeelException flaw = flawOf(staged, limitBytes, limits.getMaxMessageBytes());
        if (flaw == null) {
            staged = null;
            return request;
        }
        // It takes no number, and so fails alone; but only in its turn, so that outcomes stay in order.
        if (sequencer.size() == 0) {
            staged = null;
            callbacks.failed(request, flaw);
            wake();
        }
        return null;
    }

    private void stopAwaitingDisk() {
        awaitsDisk = false;
        accumulator.closeIfSmallerThan(SMALL_REQUEST_BYTES);
        pump();
    }

    private @Nullable KeelException flawOf(Staged done, int limitBytes, int maxMessageBytes) {
        try {
            done.sealed().join();
        } catch (CompletionException e) {
            String message = "could not encode a batch with " + config.compression() + ": " + e.getCause();
            return new KeelException(message, false, false, e.getCause());
        }
        if (done.request().largeMessageBytes() > maxMessageBytes) {
            return MessageSize.tooLargeFor(shard, done.request().largeMessageBytes(), maxMessageBytes);
        }
        int bytes = done.request().sizeBytes();
        return bytes <= limitBytes
                ? null
                : new MessageTooLargeException("a send of " + bytes + " bytes is too large: shard '" + shard
                        + "' takes " + limitBytes + "; send less, or raise its brokers' store.segment-size");
    }

    private void stage(@Nullable PendingRequest request) {
        if (request == null) {
            return;
        }
        Codec codec = config.codec();
        // Sealing without a codec is one pass at the speed of memory, which is not worth a hand-off.
        Executor sealer = codec == Codec.NONE ? Runnable::run : compressor;
        staged = new Staged(request, CompletableFuture.runAsync(() -> request.seal(codec), sealer));
        if (!staged.sealed().isDone()) {
            staged.sealed().whenComplete((done, failure) -> wake());
        }
    }

    private void send(BrokerConnection master, Sequencer.Slot<PendingRequest> slot) {
        Send.Builder send = Send.newBuilder()
                .setProducerId(slot.producerId)
                .setSequence(slot.sequence)
                .setDurability(config.wireDurability())
                .setCatalogVersion(slot.request.catalogVersion())
                .setReroutes(true)
                .addAllExpansions(slot.request.expansions());
        master.request(Request.newBuilder().setSend(send), slot.request.body()).whenComplete((response, failure) -> {
            if (failure == null) {
                connection.succeeded();
                sequencer.stored(slot, response.getStored());
                pump();
            } else {
                Problem problem = Failures.problemOf(failure);
                connection.failed(problem);
                sequencer.refused(slot, problem);
            }
        });
    }

    @Override
    public void stored(PendingRequest request, Stored answer) {
        request.takeBackRefused(answer, holds::reroute);
        callbacks.stored(request, answer);
    }

    @Override
    public void failed(PendingRequest request, Problem cause) {
        callbacks.failed(request, Failures.of(cause));
    }

    private void tick() {
        ticking = false;
        long now = System.nanoTime();
        accumulator.closeIfOlder(now - tickNanos);
        failOlderThan(now - config.sendTimeout().toNanos(), this::timedOut);
        if (isIdle()) {
            connection.forgetFailures();
        }
        pump();
    }

    /** Oldest first, and none before all that are ahead of it. */
    private void failOlderThan(long nanos, Supplier<Problem> cause) {
        PendingRequest oldest = sequencer.oldest();
        if (oldest != null) {
            if (oldest.createdNanos - nanos >= 0) {
                return;
            }
            sequencer.giveUp(cause.get());
        }
        if (staged != null) {
            if (!staged.sealed().isDone() || staged.request().createdNanos - nanos >= 0) {
                return;
            }
            failed(staged.request(), cause.get());
            staged = null;
        }
        for (PendingRequest late = accumulator.takeIfOlder(nanos);
                late != null;
                late = accumulator.takeIfOlder(nanos)) {
            failed(late, cause.get());
        }
    }

    private Problem timedOut() {
        Problem obstacle = connection.obstacle();
        return obstacle.toBuilder()
                .setMessage("shard '" + shard + "' did not acknowledge the message within "
                        + Deadline.describe(config.sendTimeout()) + ": " + obstacle.getMessage())
                .setOutcomeUnknown(false)
                .build();
    }

    private boolean isIdle() {
        return sequencer.size() == 0 && staged == null && accumulator.isEmpty();
    }
}

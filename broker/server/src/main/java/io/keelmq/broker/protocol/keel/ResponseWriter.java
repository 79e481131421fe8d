package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.fetch.StopCause;
import io.keelmq.broker.core.fetch.Subscriber;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.produce.ExpansionFences;
import io.keelmq.broker.core.produce.PlainHeaders;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.network.QuotaPacer;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Delivery;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.Limits;
import io.keelmq.store.StoreReader;
import io.netty.channel.Channel;
import io.netty.util.ReferenceCounted;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Frames all that one connection is sent, and tracks its credit and what its socket has not yet taken. */
final class ResponseWriter implements Subscriber {
    /** Netty counts a file region as zero bytes, so its own writability is not enough. */
    private static final long MAX_UNSENT_BYTES = 1024 * 1024;

    private static final long MAX_CREDIT = Long.MAX_VALUE / 2;
    private static final Response PLAIN =
            Response.newBuilder().setDelivery(Delivery.getDefaultInstance()).build();

    private final Channel channel;
    private final StoreReader store;
    private final ReplicaState replica;
    private final Catalog catalog;
    private final ExpansionFences fences;
    private final PlainHeaders plainHeaders;
    private final Set<Integer> subscribedTopics = new HashSet<>();
    private final Runnable onRoom;
    private final QuotaPacer pacer;
    private final Delivery.Builder skips = Delivery.newBuilder();

    /** The queues that stopped in this turn. Those with the same cause share a frame. */
    private final List<QueuesStopped.Builder> stops = new ArrayList<>();

    private final Map<StopCause, QueuesStopped.Builder> openStops = new HashMap<>();

    private long credit;
    private long unsentBytes;
    private long lastProgressNanos;
    private int toldEpoch;
    private long toldFences;
    private int toldPlainHeaders;
    private boolean unflushed;

    ResponseWriter(Channel channel, BrokerCore core, Runnable onRoom) {
        this.channel = channel;
        this.store = core.store;
        this.replica = core.replica;
        this.catalog = core.catalog;
        this.fences = core.fences.fences();
        this.plainHeaders = core.fences.plainHeaders();
        this.onRoom = onRoom;
        this.pacer = new QuotaPacer(channel, onRoom, () -> sendSignOfLife(channel));
    }

    static void sendSignOfLife(Channel channel) {
        Frames.send(channel, Response.getDefaultInstance());
    }

    void grant(long bytes) {
        credit = Math.min(credit + (bytes < 0 ? MAX_CREDIT : Math.min(bytes, MAX_CREDIT)), MAX_CREDIT);
    }

    /** Has the deliveries from now on name the fences of this queue's topic. */
    void announceFencesOf(long queue) {
        int topicId = QueueId.topicId(queue);
        if (catalog.view().status(queue) == Catalog.QueueStatus.PRESENT && subscribedTopics.add(topicId)) {
            toldFences = 0;
        }
    }

    void limitTo(@Nullable RateLimiter rate) {
        pacer.follow(rate);
    }

    @Override
    public long credit() {
        return Math.min(credit, pacer.portionBytes());
    }

    @Override
    public boolean hasRoom() {
        return credit > 0 && unsentBytes < MAX_UNSENT_BYTES && channel.isWritable() && !pacer.isPaused();
    }

    @Override
    public boolean hasUnsent() {
        return unsentBytes > 0;
    }

    @Override
    public long stalledNanos(long nowNanos) {
        return unsentBytes == 0 ? 0 : nowNanos - lastProgressNanos;
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void write(Response response) {
        channel.write(Frames.encode(channel.alloc(), response), channel.voidPromise());
        unflushed = true;
    }

    @Override
    public void skipped(long queue, long toOffset) {
        skips.addSkippedQueues(queue).addSkippedToOffsets(toOffset);
    }

    @Override
    public void aborted(long queue, AbortedRanges.Range range) {
        skips.addAbortedBuilder()
                .setQueue(queue)
                .setProducerId(range.producerId())
                .setFirstOffset(range.firstOffset())
                .setMarkerOffset(range.markerOffset());
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void deliver(List<ReferenceCounted> pieces, int bodyBytes, Runnable onGone) {
        Response header = PLAIN;
        if (skips.getSkippedQueuesCount() > 0 || skips.getAbortedCount() > 0) {
            header = Response.newBuilder()
                    .setDelivery(skips.setEpoch(store.lastEpoch()))
                    .build();
            skips.clear();
        }
        if (unsentBytes == 0) {
            lastProgressNanos = System.nanoTime();
        }
        credit -= bodyBytes;
        pacer.charge(bodyBytes);
        unsentBytes += bodyBytes;
        unflushed = true;
        ReferenceCounted last = Frames.head(channel.alloc(), withNewFences(withNewOrigins(header)), bodyBytes);
        for (ReferenceCounted piece : pieces) {
            channel.write(last, channel.voidPromise());
            last = piece;
        }
        channel.write(last).addListener(written -> {
            onGone.run();
            onWritten(bodyBytes, written.isSuccess());
        });
    }

    @Override
    public void stopped(StopCause cause, long queue, long offset, long lagBytes) {
        QueuesStopped.Builder frame = openStops.computeIfAbsent(cause, _ -> {
            stops.add(Wire.queuesStopped(cause));
            return stops.getLast();
        });
        frame.addQueues(queue).addOffsets(offset);
        if (cause.reason() == StopCause.Reason.LAGGING) {
            frame.addLagBytes(lagBytes);
        }
        if (frame.getQueuesCount() == Limits.MAX_QUEUES_PER_REQUEST) {
            openStops.remove(cause);
        }
    }

    @Override
    public void flush() {
        assert channel.eventLoop().inEventLoop();
        if (!stops.isEmpty()) {
            stops.forEach(frame -> write(Response.newBuilder()
                    .setQueuesStopped(frame.setEpoch(store.lastEpoch()))
                    .build()));
            stops.clear();
            openStops.clear();
        }
        if (unflushed) {
            unflushed = false;
            channel.flush();
        }
    }

    /** A fence is applied before any batch beyond it can be read, so this sees all that concern the delivery. */
    private Response withNewFences(Response header) {
        long version = fences.version();
        int plainSince = plainHeaders.sinceEpoch();
        if (version == toldFences && plainSince == toldPlainHeaders) {
            return header;
        }
        toldFences = version;
        toldPlainHeaders = plainSince;
        Response.Builder told = header.toBuilder();
        told.getDeliveryBuilder().setPlainHeadersSinceEpoch(plainSince);
        fences.topics().stream()
                .filter(subscribedTopics::contains)
                .forEach(topicId -> told.getDeliveryBuilder()
                        .addFencesBuilder()
                        .setTopicId(topicId)
                        .setCount(fences.count(topicId)));
        return told.build();
    }

    /** A subscription on a slave outlasts the epoch in which it was answered. */
    private Response withNewOrigins(Response header) {
        int epoch = store.lastEpoch();
        if (epoch == toldEpoch) {
            return header;
        }
        toldEpoch = epoch;
        return header.toBuilder().addAllOrigins(Wire.origins(replica.history())).build();
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void onWritten(int bodyBytes, boolean succeeded) {
        boolean wasFull = unsentBytes >= MAX_UNSENT_BYTES;
        unsentBytes -= bodyBytes;
        lastProgressNanos = System.nanoTime();
        if (!succeeded) {
            // Part of a frame may have left, so nothing more can follow it.
            channel.close();
        } else if (wasFull) {
            onRoom.run();
        }
    }
}

package io.keelmq.client.internal.read;

import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.OwnerThread;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.Tags;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.data.AbortedRange;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.Delivery;
import io.keelmq.proto.data.Expansions;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.ReportDamage;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.data.Subscribe.Mode;
import io.keelmq.proto.data.Unsubscribe;
import io.keelmq.proto.wire.QueueMap;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A fetcher's connection to one broker, which is also its subscription there: the cursors on it, and their shared
 * credit. Changes to cursors are gathered, and sent together by {@link #flush}.
 */
@SuppressWarnings("FutureReturnValueIgnored")
final class BrokerSubscription implements BrokerConnection.Listener {
    private static final Logger LOG = LoggerFactory.getLogger(BrokerSubscription.class);
    /** A slave that answers pings, but sends nothing to a queue that is catching up, has a stuck disk. */
    private static final Duration QUIET_LIMIT = Duration.ofSeconds(10);

    /** What a subscription reports, on the event loop. */
    interface Listener {
        void subscribed(BrokerSubscription from, List<FetchCursor> cursors);

        void subscribeFailed(BrokerSubscription from, List<FetchCursor> cursors, Problem problem);

        /** Comes before any range from beyond these fences. */
        void fenced(List<Expansions> fences);

        void deliver(List<FetchBuffer.Fetched> ranges);

        /** The cursor has reached its queue's end, and needs no more data. */
        void ended(FetchCursor cursor);

        /** The broker has the offset that a probe asked for. */
        void probed(FetchCursor cursor);

        /** The broker has dropped the cursor, which is at {@code index} in the notice. */
        void stopped(BrokerSubscription from, FetchCursor cursor, QueuesStopped stop, int index);

        void damaged(BrokerSubscription from, FetchCursor cursor, String damage);

        /** It has had no cursor for a while. */
        void drop(BrokerSubscription unused);

        void lost(BrokerSubscription subscription, String why);

        /** The broker does not accept the login. */
        void refused(BrokerSubscription subscription, Problem problem);
    }

    final BrokerRoute broker;
    final boolean toMaster;

    private final FetchContext context;
    private final EpochOrigins origins;
    private final Listener listener;
    private final BrokerConnection connection;
    private final QueueMap<FetchCursor> cursors = new QueueMap<>();
    private Set<FetchCursor> changed = new LinkedHashSet<>();
    private long subscribes;
    private int plainHeadersSinceEpoch;
    private long creditBytes;
    private int quietTicks;
    private boolean ready;
    private boolean closed;

    BrokerSubscription(
            FetchContext context, EpochOrigins origins, Listener listener, BrokerRoute broker, boolean toMaster) {
        this.context = context;
        this.origins = origins;
        this.listener = listener;
        this.broker = broker;
        this.toMaster = toMaster;
        connection = context.cluster().connect(broker.getAddress(), context.loop(), this);
        connection.ready().whenCompleteAsync((connected, failure) -> opened(failure), context.loop());
    }

    /** Has the cursor subscribed here, or subscribed afresh, as its choice says. */
    void attach(FetchCursor cursor) {
        FetchCursor displaced = cursors.get(cursor.queue.id());
        if (displaced != null) {
            displaced.broker = null;
        }
        cursors.put(cursor.queue.id(), cursor);
        cursor.broker = broker.getName();
        cursor.live = false;
        cursor.subscribeNumber = 0;
        changed.add(cursor);
    }

    void detach(FetchCursor cursor) {
        cursors.remove(cursor.queue.id(), cursor);
        cursor.broker = null;
        cursor.live = false;
        changed.add(cursor);
    }

    /** Unsubscribes a parked cursor, but still takes what is on its way. */
    void windDown(FetchCursor cursor) {
        changed.add(cursor);
    }

    void flush() {
        OwnerThread.check(context.loop());
        if (!ready || closed || changed.isEmpty()) {
            return;
        }
        List<FetchCursor> leaving = new ArrayList<>();
        Map<Mode, List<FetchCursor>> coming = new EnumMap<>(Mode.class);
        for (FetchCursor cursor : changed) {
            FetchCursor current = cursors.get(cursor.queue.id());
            if (current == null || current.parked) {
                leaving.add(cursor);
            } else if (cursor.equals(current)) {
                coming.computeIfAbsent(cursor.choice().mode(), mode -> new ArrayList<>())
                        .add(cursor);
            }
        }
        changed = new LinkedHashSet<>();
        QueuePages.of(leaving).forEach(this::unsubscribe);
        coming.forEach((mode, all) -> QueuePages.of(all).forEach(page -> subscribe(mode, page)));
        topUpCredit();
    }

    void topUpCredit() {
        long share = context.creditShareBytes().getAsLong();
        if (ready && !closed && creditBytes <= share / 2 && context.buffer().hasRoom()) {
            connection.send(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(share - creditBytes)));
            creditBytes = share;
        }
    }

    void tick() {
        quietTicks = creditBytes > 0 ? quietTicks + 1 : 0;
        if (toMaster || quietTicks < QUIET_LIMIT.dividedBy(FetchContext.TICK)) {
            return;
        }
        quietTicks = 0;
        if (cursors.isEmpty()) {
            listener.drop(this);
        } else if (cursors.values().stream()
                .anyMatch(cursor -> cursor.wantsData() && cursor.choice().mode() == Mode.CATCH_UP)) {
            listener.lost(this, "it sent nothing for " + Deadline.describe(QUIET_LIMIT));
        }
    }

    /** Returns the cursors that it had. */
    List<FetchCursor> close() {
        closed = true;
        List<FetchCursor> orphans = cursors.values();
        orphans.forEach(this::detach);
        connection.close();
        return orphans;
    }

    @Override
    public void onPush(Response response, ByteBuf body) {
        quietTicks = 0;
        if (response.hasDelivery()) {
            creditBytes -= body.readableBytes();
            plainHeadersSinceEpoch =
                    Math.max(plainHeadersSinceEpoch, response.getDelivery().getPlainHeadersSinceEpoch());
            origins.learn(response.getOriginsList());
            if (response.getDelivery().getFencesCount() > 0) {
                listener.fenced(response.getDelivery().getFencesList());
            }
            receive(response.getDelivery(), body.nioBuffer());
            topUpCredit();
        } else if (response.hasQueuesStopped()) {
            QueuesStopped stop = response.getQueuesStopped();
            for (int i = 0; i < stop.getQueuesCount(); i++) {
                FetchCursor cursor = liveCursor(stop.getQueues(i));
                if (cursor != null) {
                    listener.stopped(this, cursor, stop, i);
                }
            }
        }
    }

    @Override
    public void onClose(Problem cause) {
        if (closed) {
            return;
        }
        if (cause.getCode() == ProblemCode.UNAUTHENTICATED) {
            listener.refused(this, cause);
        } else {
            listener.lost(this, cause.getMessage());
        }
    }

    private void opened(@Nullable Throwable failure) {
        if (failure != null) {
            onClose(Failures.problemOf(failure));
        } else {
            ready = true;
            flush();
        }
    }

    private void unsubscribe(List<FetchCursor> page) {
        Unsubscribe.Builder request = Unsubscribe.newBuilder();
        page.forEach(cursor -> request.addQueues(cursor.queue.id()));
        connection.send(Request.newBuilder().setUnsubscribe(request));
    }

    private void subscribe(Mode mode, List<FetchCursor> page) {
        long number = ++subscribes;
        Subscribe.Builder request = Subscribe.newBuilder()
                .setReadsEveryCodec(true)
                .setMode(mode)
                .setGroup(context.config().group())
                .setTagBits(Tags.bits(context.config().tags()))
                .setThresholdBytes(context.config().lagThresholdBytes())
                .setThresholdMessages(context.config().lagThresholdMessages())
                .setCatalogVersion(context.cluster().routes().catalogVersion())
                .addAllOrigins(origins.newestFirst());
        for (FetchCursor cursor : page) {
            cursor.live = false;
            cursor.subscribeNumber = number;
            request.addQueues(cursor.queue.id()).addOffsets(cursor.offset).addEpochs(cursor.epoch);
        }
        quietTicks = 0;
        connection.request(Request.newBuilder().setSubscribe(request)).whenComplete((response, failure) -> {
            List<FetchCursor> answered = page.stream()
                    .filter(cursor -> cursor.equals(cursors.get(cursor.queue.id())) && cursor.subscribeNumber == number)
                    .toList();
            if (failure == null) {
                origins.learn(response.getOriginsList());
                answered.forEach(cursor -> cursor.live = true);
                listener.subscribed(this, answered);
            } else if (!connection.isClosed()) {
                listener.subscribeFailed(this, answered, Failures.problemOf(failure));
            }
        });
    }

    private void receive(Delivery delivery, ByteBuffer body) {
        List<FetchBuffer.Fetched> ranges = new ArrayList<>();
        Map<Long, List<AbortedRange>> aborted = delivery.getAbortedCount() == 0
                ? Map.of()
                : delivery.getAbortedList().stream().distinct().collect(Collectors.groupingBy(AbortedRange::getQueue));
        RecordIterator batch = new RecordIterator(body);
        while (batch.nextIfWhole() && BatchRecord.hasValidEnvelope(body, batch.at())) {
            FetchCursor cursor = takingCursor(BatchRecord.queueId(body, batch.at()));
            if (cursor != null) {
                receiveBatch(cursor, body, batch.at(), aborted, ranges);
            }
        }
        if (batch.at() < body.limit()) {
            // Nothing tells whose batch this is, or where the next begins.
            damaged(cursors.values().stream().filter(cursor -> cursor.live).toList(), "a bad batch header");
        }
        for (int i = 0; i < delivery.getSkippedQueuesCount(); i++) {
            FetchCursor cursor = takingCursor(delivery.getSkippedQueues(i));
            if (cursor != null && delivery.getSkippedToOffsets(i) > cursor.offset) {
                ranges.add(advance(cursor, delivery.getSkippedToOffsets(i), delivery.getEpoch(), null));
            }
        }
        listener.deliver(ranges);
    }

    private void receiveBatch(
            FetchCursor cursor,
            ByteBuffer body,
            int at,
            Map<Long, List<AbortedRange>> aborted,
            List<FetchBuffer.Fetched> ranges) {
        long baseOffset = BatchRecord.baseOffset(body, at);
        long end = baseOffset + BatchRecord.messageCount(body, at);
        if (!BatchRecord.hasValidBatchCrc(body, at)) {
            damaged(List.of(cursor), "a batch that fails its checksum");
        } else if (baseOffset > cursor.offset && context.config().tags().isEmpty()) {
            // A compacted batch still takes the offsets that it has lost, so a broker never leaves any out.
            damaged(List.of(cursor), "offset " + baseOffset + " where " + cursor.offset + " was due");
        } else if (end > cursor.offset && isHidden(body, at, aborted)) {
            ranges.add(advance(cursor, end, BatchRecord.epoch(body, at), null));
        } else if (end > cursor.offset) {
            // A copy, because one waiting queue would otherwise pin the whole delivery, beyond any budget.
            byte[] batch = new byte[LogRecord.length(body, at)];
            body.get(at, batch);
            ranges.add(advance(cursor, end, BatchRecord.epoch(body, at), batch));
        }
    }

    /** Whether it is a transaction's marker, or holds messages of one that aborted. */
    private static boolean isHidden(ByteBuffer body, int at, Map<Long, List<AbortedRange>> aborted) {
        if (!TransactionalBatch.isTransactional(body, at)) {
            return false;
        }
        long offset = BatchRecord.baseOffset(body, at);
        return TransactionalBatch.isMarker(body, at)
                || aborted.getOrDefault(BatchRecord.queueId(body, at), List.of()).stream()
                        .anyMatch(range -> range.getProducerId() == BatchRecord.producerId(body, at)
                                && range.getFirstOffset() <= offset
                                && offset <= range.getMarkerOffset());
    }

    private FetchBuffer.Fetched advance(FetchCursor cursor, long offset, int epoch, byte @Nullable [] batch) {
        FetchBuffer.Fetched fetched = cursor.rangeTo(offset, batch, null, broker.getName());
        fetched.range().epochAfter = epoch;
        fetched.range().mayHaveMarkers = plainHeadersSinceEpoch == 0 || epoch < plainHeadersSinceEpoch;
        cursor.offset = offset;
        cursor.epoch = epoch;
        cursor.damagedCopies = 0;
        if (offset >= cursor.queue.end) {
            listener.ended(cursor);
        }
        return fetched;
    }

    private void damaged(List<FetchCursor> suspects, String what) {
        String damage = "broker " + broker.getName() + " sent " + what;
        LOG.warn("Reading {} queue(s) again, as {}", suspects.size(), damage);
        for (List<FetchCursor> page : QueuePages.of(suspects)) {
            ReportDamage.Builder report = ReportDamage.newBuilder();
            page.forEach(cursor -> report.addQueues(cursor.queue.id()).addOffsets(cursor.offset));
            connection.request(Request.newBuilder().setReportDamage(report)).whenComplete((response, failure) -> {
                if (failure != null) {
                    LOG.warn(
                            "Broker {} says: {}",
                            broker.getName(),
                            Failures.problemOf(failure).getMessage());
                }
            });
        }
        suspects.forEach(cursor -> listener.damaged(this, cursor, damage));
    }

    private @Nullable FetchCursor liveCursor(long queueId) {
        FetchCursor cursor = cursors.get(queueId);
        return cursor != null && cursor.live ? cursor : null;
    }

    /** The cursor that may take this queue's data. For a probe, data is just the answer that the offset exists. */
    private @Nullable FetchCursor takingCursor(long queueId) {
        FetchCursor cursor = liveCursor(queueId);
        if (cursor != null && cursor.choice().probe()) {
            listener.probed(cursor);
            return null;
        }
        return cursor;
    }
}

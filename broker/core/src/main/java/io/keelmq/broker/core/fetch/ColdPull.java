package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.ColdPlan;
import io.keelmq.broker.core.fetch.cold.ColdPlan.Finding;
import io.keelmq.broker.core.fetch.cold.ColdRead;
import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.LeasedBytes;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads for the cursors of a {@link PullSession} whose batches are not in memory. All that wait are planned together, and the
 * oldest of their batches are read in log order, as many as one pull may take.
 */
final class ColdPull {
    private static final Logger LOG = LoggerFactory.getLogger(ColdPull.class);
    private static final int READ_BYTES = 1024 * 1024;
    private static final int MAX_READS = 16;

    /** All that a reader gets while the broker's memory for cold reads is spent. */
    private static final int FRUGAL_BYTES = 64 * 1024;

    /** A cursor as it was when planning began. Its client may move it meanwhile. */
    private static final class Wish extends ColdPlan.Reader {
        final PullCursor cursor;
        final long share;

        Wish(PullCursor cursor, long share) {
            super(cursor.queue, cursor.offset);
            this.cursor = cursor;
            this.share = Math.min(share, cursor.limitBytes);
            floor = cursor.floor;
            cursor.wish = this;
        }

        boolean stands() {
            return cursor.state == Cursor.State.AWAY && equals(cursor.wish);
        }

        @Override
        public boolean wants(long batchTagBits) {
            return true;
        }

        @Override
        public boolean readsCommitted() {
            return cursor.readsCommitted();
        }

        @Override
        public long maxBytes() {
            return share;
        }
    }

    private final Channel channel;
    private final ColdSource source;
    private final FetchMetrics metrics;
    private final boolean replays;
    private final Consumer<List<PullCursor>> onDone;
    private final Set<PullCursor> waiting = new LinkedHashSet<>();
    private boolean busy;
    private boolean clientSkipsMarkers;
    private long damagedPosition = ColdPlan.NONE;

    /** {@code onDone} gets the cursors back, each with whatever was found for it. */
    ColdPull(
            Channel channel,
            ColdSource source,
            FetchMetrics metrics,
            boolean replays,
            Consumer<List<PullCursor>> onDone) {
        this.channel = channel;
        this.source = source;
        this.metrics = metrics;
        this.replays = replays;
        this.onDone = onDone;
    }

    void add(PullCursor cursor) {
        cursor.wish = null;
        waiting.add(cursor);
    }

    void remove(PullCursor cursor) {
        waiting.remove(cursor);
    }

    /** Starts to read for those that wait, unless a read is under way. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void start(int maxBytes, boolean skipsMarkers) {
        if (busy || waiting.isEmpty()) {
            return;
        }
        busy = true;
        clientSkipsMarkers = skipsMarkers;
        // Twice an even share, so that the order of the log decides what is read, and the cursors stay together.
        long share = Math.min(maxBytes, 2L * maxBytes / waiting.size());
        Wish[] wishes = waiting.stream().map(cursor -> new Wish(cursor, share)).toArray(Wish[]::new);
        waiting.clear();
        source.plan(wishes, replays, damagedPosition)
                .thenComposeAsync(plan -> read(plan, wishes, maxBytes), channel.eventLoop())
                .whenCompleteAsync((_, failure) -> finish(wishes, failure), channel.eventLoop());
    }

    private CompletableFuture<Void> read(ColdPlan plan, Wish[] wishes, int maxBytes) {
        damagedPosition = ColdPlan.NONE;
        Map<Long, Wish> byQueue = new HashMap<>();
        for (int i = 0; i < wishes.length; i++) {
            if (wishes[i].stands() && note(wishes[i].cursor, plan.findings[i])) {
                byQueue.put(wishes[i].queue, wishes[i]);
            }
        }
        List<ColdSource.Started> reads = new ArrayList<>();
        int left = byQueue.isEmpty() ? 0 : source.isMemorySpent() ? Math.min(FRUGAL_BYTES, maxBytes) : maxBytes;
        while (left > 0 && plan.hasMore() && reads.size() < MAX_READS) {
            reads.add(source.read(plan, Math.min(left, READ_BYTES), channel.alloc()));
            left -= reads.getLast().bufferBytes();
        }
        return CompletableFuture.allOf(
                        reads.stream().map(ColdSource.Started::result).toArray(CompletableFuture<?>[]::new))
                .whenCompleteAsync((_, _) -> shareOut(plan, reads, byQueue), channel.eventLoop());
    }

    /** Returns whether the plan has batches for the cursor. */
    private boolean note(PullCursor cursor, Finding finding) {
        switch (finding) {
            case Finding.Nothing _ -> {}
            case Finding.Batches batches -> cursor.floor = batches.firstPosition();
            case Finding.Damaged _ -> cursor.found = Pulled.of(cursor, Pulled.Outcome.UNREADABLE);
            case Finding.Expired expired -> {
                cursor.found = Pulled.of(cursor, Pulled.Outcome.OUT_OF_RANGE);
                cursor.resumeOffset =
                        expired.missing().lost() ? expired.missing().resumeOffset() : -1;
            }
        }
        return finding instanceof Finding.Batches;
    }

    /** What follows a read that failed is of no use, since each queue's batches must come without a gap. */
    private void shareOut(ColdPlan plan, List<ColdSource.Started> reads, Map<Long, Wish> byQueue) {
        boolean whole = true;
        for (ColdSource.Started read : reads) {
            if (read.result().state() != Future.State.SUCCESS) {
                source.giveBack(read.bufferBytes());
                whole = false;
                continue;
            }
            ColdRead.Result result = read.result().resultNow();
            ByteBuf bytes = new LeasedBytes(result.batches(), () -> source.giveBack(read.bufferBytes()));
            if (whole && bytes.isReadable()) {
                shareOut(plan, bytes, read.fallback(), byQueue);
            }
            bytes.release();
            if (whole && result.damage() != null) {
                // A bad batch cannot be trusted to name its queue, so the next plan finds that in the index.
                damagedPosition = result.failedAt();
            } else if (whole && result.isOutage()) {
                byQueue.values().forEach(ColdPull::giveUp);
            }
            whole &= result.failedAt() < 0;
        }
    }

    private void shareOut(ColdPlan plan, ByteBuf bytes, boolean fallback, Map<Long, Wish> byQueue) {
        ByteBuffer records = bytes.nioBuffer().slice();
        for (RecordIterator batch = new RecordIterator(records); batch.next(); ) {
            if (byQueue.get(BatchRecord.queueId(records, batch.at())) instanceof Wish wish && wish.stands()) {
                PullCursor cursor = wish.cursor;
                if (cursor.found == null) {
                    cursor.found = new Pulled(
                            cursor.queue,
                            cursor.offset,
                            Pulled.Outcome.BATCHES,
                            "",
                            new ArrayList<>(),
                            new LinkedHashSet<>());
                }
                cursor.found.aborted().addAll(plan.abortedIn(records, batch.at()));
                // kafkajs would ask for ever again after an answer with only empty batches, but moves past a marker.
                ByteBuf bare = clientSkipsMarkers && BatchRecord.storedCount(records, batch.at()) == 0
                        ? Unpooled.wrappedBuffer(TransactionalBatch.markerInPlaceOf(records, batch.at())
                                .position(BatchRecord.ENVELOPE_BYTES))
                        : bytes.retainedSlice(
                                batch.at() + BatchRecord.ENVELOPE_BYTES, batch.length() - BatchRecord.ENVELOPE_BYTES);
                int length = bare.readableBytes();
                cursor.found.batches().add(bare);
                cursor.foundBytes += length;
                cursor.deliveredOffset =
                        BatchRecord.baseOffset(records, batch.at()) + BatchRecord.messageCount(records, batch.at());
                cursor.deliveredPosition = cursor.floor;
                metrics.coldBytes.increment(length);
                metrics.fallbackBytes.increment(fallback ? length : 0);
            }
        }
    }

    private void finish(Wish[] wishes, @Nullable Throwable failure) {
        busy = false;
        if (failure != null) {
            if (!(ColdPool.causeOf(failure) instanceof ProblemException)) {
                LOG.error("Cannot read for {}", channel.remoteAddress(), ColdPool.causeOf(failure));
            }
            Arrays.stream(wishes).forEach(ColdPull::giveUp);
        }
        onDone.accept(Arrays.stream(wishes)
                .filter(Wish::stands)
                .map(wish -> wish.cursor)
                .toList());
    }

    private static void giveUp(Wish wish) {
        if (wish.stands() && wish.cursor.found == null) {
            wish.cursor.found = Pulled.of(wish.cursor, Pulled.Outcome.UNREADABLE);
        }
    }
}

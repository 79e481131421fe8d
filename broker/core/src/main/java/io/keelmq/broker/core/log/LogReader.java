package io.keelmq.broker.core.log;

import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.wire.LargeBuffers;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import io.keelmq.store.archive.Pages;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.Lease;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.util.ReferenceCounted;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** Reads whole log entries, committed or not, for replication and for answering a repeated send. */
public final class LogReader {
    /** Whole entries, in a {@code ByteBuf} or a {@code FileRegion}, which the receiver writes to a channel or releases */
    public record Chunk(int bytes, ReferenceCounted body) {}

    private final StoreReader store;
    private final ColdPool pool;
    private final RateLimiter refillRate;
    private final boolean encrypted;
    private final Counter sendfileBytes;
    private final Counter gatherBytes;
    private final Counter coldBytes;

    /** The refill rate is the bytes a second that may be read from beyond the hot window, or 0 for no limit */
    public LogReader(StoreReader store, ColdPool pool, long refillRate, boolean encrypted, MeterRegistry registry) {
        this.store = store;
        this.pool = pool;
        this.refillRate = new RateLimiter(refillRate, RateLimiter.TIMER_SLACK, System.nanoTime());
        this.encrypted = encrypted;
        MetricSet metrics = new MetricSet(registry, "read.replication");
        String about = "Log bytes read for slaves, by the path `sendfile`, `gather` or `cold`.";
        sendfileBytes = metrics.counter("bytes", about, "path", "sendfile");
        gatherBytes = metrics.counter("bytes", about, "path", "gather");
        coldBytes = metrics.counter("bytes", about, "path", "cold");
    }

    /**
     * Whole entries from a position below the log's end: at least one, and otherwise at most {@code maxBytes}. The
     * future is already complete if they are in memory.
     */
    public CompletableFuture<Chunk> chunk(long from, int maxBytes) {
        boolean refill = from < store.hotWindowStart();
        Lease lease = refill ? null : store.leaseEntries(from, maxBytes);
        if (lease != null) {
            return CompletableFuture.completedFuture(hotChunk(lease));
        }
        long delayNanos = refill ? refillRate.book(maxBytes, System.nanoTime()) : 0;
        return pool.submitAfter(delayNanos, () -> coldChunk(from, maxBytes));
    }

    /** A chunk of an archive file as it is on this disk, or no bytes if that lacks it. */
    public CompletableFuture<Chunk> archivePages(String name, int page) {
        ArchiveDirectory directory = store.archive().directory;
        ArchiveId id = ArchiveId.parse(name);
        return pool.submitAfter(refillRate.book((long) Pages.PER_CHUNK * Pages.BYTES, System.nanoTime()), () -> {
            for (ArchiveFile file : store.archive().manifest().named()) {
                if (file.id().equals(id)
                        && page >= file.firstLocalPage()
                        && page < file.pages()
                        && directory.hasPage(file, page)) {
                    ByteBuffer pages = directory.readAndCheck(file, page);
                    coldBytes.increment(pages.remaining());
                    return new Chunk(pages.remaining(), Unpooled.wrappedBuffer(pages));
                }
            }
            return new Chunk(0, Unpooled.EMPTY_BUFFER);
        });
    }

    /** A copy of the records of the entry at this position. */
    public CompletableFuture<ByteBuffer> recordsAt(long position) {
        return pool.submit(() -> {
            ByteBuf entry = readEntries(position, store.entryBytesCold(position));
            try {
                ByteBuffer records = Entry.payload(entry.nioBuffer().slice(), 0);
                return ByteBuffer.allocate(records.remaining()).put(records).flip();
            } finally {
                entry.release();
            }
        });
    }

    private Chunk hotChunk(Lease lease) {
        if (LeasedRegion.suits(lease.length(), encrypted)) {
            sendfileBytes.increment(lease.length());
            return new Chunk(lease.length(), new LeasedRegion(lease));
        }
        gatherBytes.increment(lease.length());
        return new Chunk(lease.length(), new LeasedBytes(lease));
    }

    private Chunk coldChunk(long from, int maxBytes) throws IOException {
        ByteBuf entries = readEntries(from, Math.clamp(store.endPosition() - from, 1, maxBytes));
        if (!entries.isReadable()) {
            entries.release();
            entries = readEntries(from, store.entryBytesCold(from));
        }
        coldBytes.increment(entries.readableBytes());
        return new Chunk(entries.readableBytes(), entries);
    }

    /** Empty if the first entry is longer than {@code maxBytes}. */
    private ByteBuf readEntries(long from, int maxBytes) throws IOException {
        ByteBuf entries = LargeBuffers.allocate(maxBytes, PooledByteBufAllocator.DEFAULT);
        try {
            return entries.writerIndex(
                    store.readEntriesCold(from, entries.nioBuffer(0, maxBytes).slice()));
        } catch (IOException | RuntimeException e) {
            entries.release();
            throw e;
        }
    }
}

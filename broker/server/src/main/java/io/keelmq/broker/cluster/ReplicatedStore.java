package io.keelmq.broker.cluster;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.log.LogReader;
import io.keelmq.broker.core.replica.Replicator;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.replication.Copy;
import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.shard.DiskMemory;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.replication.ReplicatedLog;
import io.keelmq.replication.Replication;
import io.keelmq.replication.SlaveRange;
import io.keelmq.store.Store;
import io.keelmq.store.log.ChainPoint;
import io.keelmq.store.log.Entry;
import io.keelmq.store.log.LogDamagedException;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The store as replication sees it. Log thread. */
record ReplicatedStore(Store store, BrokerCore core, StoredMemory memory) implements ReplicatedLog {
    private interface DiskWork<T> {
        T run() throws IOException;
    }

    @Override
    public long startPosition() {
        return store.startPosition();
    }

    @Override
    public long endPosition() {
        return store.endPosition();
    }

    @Override
    public long flushedPosition() {
        return store.flushedPosition();
    }

    @Override
    public long commitPosition() {
        return store.commitPosition();
    }

    @Override
    public List<EpochMark> epochs() {
        return store.epochs().stream()
                .map(start -> EpochMark.newBuilder()
                        .setEpoch(start.epoch())
                        .setPosition(start.position())
                        .build())
                .toList();
    }

    @Override
    public long clockMillis() {
        return core.clock.nowMillis();
    }

    @Override
    public void onClock(String replica, long millis) {
        if (millis > 0) {
            core.clock.hear(replica, millis);
        }
    }

    @Override
    public boolean isDiskFull() {
        return store.isDiskFull();
    }

    @Override
    public boolean hasCompleteState() {
        return store.hasCompleteState();
    }

    @Override
    public long everCommitted() {
        return store.everCommitted();
    }

    @Override
    public int epochAt(long position) {
        return store.epochAt(position);
    }

    @Override
    public void remember(DiskMemory next) {
        memory.setShard(next);
    }

    @Override
    public String setAside(long position) {
        return orRefuse(() -> store.repair().setAsideFrom(position)).toString();
    }

    @Override
    public long nextDamage(long position) {
        return store.repair().nextDamage(position);
    }

    @Override
    public long blockedAt() {
        return store.blockedAt();
    }

    @Override
    public Answer copyFrom(long position) {
        return orRefuse(() -> {
            if (store.repair().copyFrom(position) instanceof ByteBuffer entries) {
                return new Answer(
                        Copy.newBuilder().setHole(Entry.isHole(entries, 0)).build(), Unpooled.wrappedBuffer(entries));
            }
            ChainPoint next = store.repair().nextAfterDamage(position);
            return new Answer(
                    Copy.newBuilder()
                            .setNextPosition(next.position())
                            .setNextCrc(next.crc())
                            .build(),
                    Unpooled.EMPTY_BUFFER);
        });
    }

    @Override
    public void mend(long position, ByteBuffer entries) {
        orRefuse(() -> {
            store.repair().mend(position, entries);
            return true;
        });
    }

    @Override
    public void giveUp(long position, List<Copy> answers) {
        List<ChainPoint> peers = answers.stream()
                .map(copy -> new ChainPoint(copy.getNextPosition(), copy.getNextCrc()))
                .toList();
        orRefuse(() -> {
            try {
                store.repair().giveUp(position, peers);
            } catch (LogDamagedException fileIsMissing) {
                // A broker that cannot serve without the file stops, so that a person can put it back or give it up.
                throw store.isBlocked()
                        ? new UncheckedIOException(fileIsMissing.getMessage(), fileIsMissing)
                        : new IllegalArgumentException(fileIsMissing.getMessage(), fileIsMissing);
            }
            return true;
        });
    }

    /** Trouble with the disk here leaves the log no worse than it was, so replication may try again. */
    private static <T> T orRefuse(DiskWork<T> work) {
        try {
            return work.run();
        } catch (IOException e) {
            throw new IllegalArgumentException(e.toString(), e);
        }
    }

    @Override
    public int formatLevel() {
        return store.formatLevel();
    }

    @Override
    public int supportedFormatLevel() {
        return Entry.SUPPORTED_FORMAT_LEVEL;
    }

    @Override
    public void raiseFormatLevel(int level) {
        if (store.controlRefusal(Long.BYTES + Integer.BYTES) == null) {
            store.raiseFormatLevel(level);
        }
    }

    @Override
    public void beginEpoch(int epoch) {
        store.beginEpoch(epoch);
    }

    @Override
    public void appendReplicated(ByteBuffer entries) {
        try {
            store.appendReplicated(entries);
        } catch (UncheckedIOException e) {
            // A full disk: the slave disconnects, and tries again from wherever its log ends.
            throw new IllegalArgumentException(e.getMessage(), e);
        }
    }

    @Override
    public void requestFlush() {
        store.requestFlush();
    }

    @Override
    public void commit(long position) {
        core.writer.commit(position);
    }

    @Override
    public void truncate(long position) {
        if (position < store.commitPosition()) {
            core.replica.announceCut();
        }
        store.truncate(position);
    }

    @Override
    public void reset(long start) {
        core.replica.announceCut();
        store.reset(start);
    }

    @Override
    public void retainFrom(long masterStart) {
        store.followStart(masterStart);
    }

    @Override
    public long lastAdoption() {
        return store.archive().manifest().adoptedAt();
    }

    @Override
    public long heldAdoption() {
        return store.archive().heldAdoption();
    }

    @Override
    public long heldProposal() {
        return store.archive().heldProposal();
    }

    @Override
    public void readPages(String file, int page, Reader reader) {
        answerWhenDone(core.reader.archivePages(file, page), reader);
    }

    @Override
    public void read(long position, int maxBytes, Reader reader) {
        answerWhenDone(core.reader.chunk(position, maxBytes), reader);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void answerWhenDone(CompletableFuture<LogReader.Chunk> chunk, Reader reader) {
        if (chunk.isDone()) {
            answer(chunk, reader);
        } else {
            chunk.whenComplete((_, _) -> core.logThread.execute(() -> answer(chunk, reader)));
        }
    }

    private static void answer(CompletableFuture<LogReader.Chunk> done, Reader reader) {
        if (done.isCompletedExceptionally()) {
            reader.onFailure(done.exceptionNow());
        } else {
            reader.onEntries(done.resultNow().body(), done.resultNow().bytes());
        }
    }

    /** The other direction: replication as the core sees it. */
    record ToReplication(Replication replication) implements Replicator {
        @Override
        public @Nullable ProblemException writeRefusal() {
            return replication.writeRefusal() instanceof Problem refusal ? new ProblemException(refusal) : null;
        }

        @Override
        public @Nullable ProblemException formatRefusal(int level) {
            return replication.formatRefusal(level) instanceof Problem refusal ? new ProblemException(refusal) : null;
        }

        @Override
        public void appended(boolean toDisk) {
            replication.appended(toDisk);
        }

        @Override
        public List<String> slavesHolding(long position) {
            return replication.slaveRanges().stream()
                    .filter(slave -> (slave.hasArchive() || slave.start() <= position) && position < slave.end())
                    .sorted(Comparator.comparing(slave -> !slave.readOnly()))
                    .map(SlaveRange::broker)
                    .toList();
        }

        @Override
        public long oldestSlaveStart() {
            return replication.slaveRanges().stream()
                    .mapToLong(SlaveRange::start)
                    .min()
                    .orElse(Long.MAX_VALUE);
        }

        @Override
        public int inSyncCount() {
            return replication.inSyncCount();
        }

        @Override
        public boolean mayAdopt(long proposal) {
            return replication.mayAdopt(proposal);
        }

        @Override
        public boolean mayRemoveFiles() {
            return replication.mayRemoveFiles();
        }

        @Override
        public List<String> peers() {
            return replication.pageFetcher().peers();
        }

        @Override
        public boolean decidesForShard() {
            return replication.pageFetcher().decidesForShard();
        }

        @Override
        public CompletableFuture<ByteBuffer> fetchPages(String peer, String file, int page) {
            CompletableFuture<Optional<ByteBuffer>> answer = new CompletableFuture<>();
            replication.pageFetcher().fetch(peer, file, page, answer::complete);
            return answer.thenApply(pages -> pages.orElseThrow(
                    () -> new UncheckedIOException(new IOException("the replica at " + peer + " does not answer"))));
        }

        @Override
        public long masterEnd() {
            return replication.masterEnd();
        }
    }
}

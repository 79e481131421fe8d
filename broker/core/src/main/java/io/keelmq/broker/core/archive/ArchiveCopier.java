package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.store.Store;
import io.keelmq.store.StoreArchive;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import io.keelmq.store.archive.Manifest;
import io.keelmq.store.archive.Pages;
import io.keelmq.store.archive.UncachedWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps this replica's archive files as its log names them: it copies those that it lacks, mends damaged pages in place,
 * removes what is no longer named, and scrubs the rest. Each page is taken from whichever replica has it intact.
 */
public final class ArchiveCopier implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveCopier.class);
    private static final Duration PAUSE = Duration.ofMillis(50);

    /** How often the disk is compared with a manifest that has not changed. */
    private static final long RECHECK_NANOS = TimeUnit.SECONDS.toNanos(10);

    /**
     * A chunk put together from other replicas.
     *
     * @param lacking the pages that none of them gave intact, which are zeros here
     * @param peerHasPart whether one of them has this part of the file at all, however damaged
     */
    private record Gathered(ByteBuffer pages, BitSet lacking, boolean allAnswered, boolean peerHasPart) {}

    private final Store store;
    private final StoreArchive archive;
    private final ArchiveDirectory directory;
    private final LogThread logThread;
    private final ReplicaState replica;
    private final ArchiveScrubber scrubber;
    private final Routine routine = new Routine("keelmq-archive-copier", "copy or mend the archive", this::round);
    private final AtomicLong mendedBytes = new AtomicLong();
    private @Nullable Manifest checked;
    private long checkedAtNanos;
    private boolean sweepDue;
    private String lastGoodPeer = "";
    private volatile int missingFiles;

    public ArchiveCopier(Store store, LogThread logThread, ReplicaState replica, long scrubRate) {
        this.store = store;
        this.archive = store.archive();
        this.directory = archive.directory;
        this.logThread = logThread;
        this.replica = replica;
        this.scrubber = new ArchiveScrubber(archive, replica, scrubRate);
    }

    void start() {
        routine.start();
    }

    /** How many of the files that the log names this disk lacks. */
    public int missingFiles() {
        return missingFiles;
    }

    public long mendedBytes() {
        return mendedBytes.get();
    }

    public long scrubbedBytes() {
        return scrubber.scrubbedBytes();
    }

    @Override
    public void close() {
        routine.close();
    }

    /** Removes the files that the log does not name, and says whether it was allowed to. Any thread but the log's. */
    boolean sweep() throws IOException, InterruptedException {
        List<Path> parts = directory.settledParts();
        Optional<StoreArchive.Version> settled = parts.isEmpty()
                ? Optional.empty()
                : onLogThread(() -> Optional.of(archive.version())
                        .filter(_ -> !store.isBlocked() && replica.replicator().mayRemoveFiles()));
        if (settled.isPresent()) {
            archive.sweep(parts, settled.get(), replica.lastLossyEpoch());
        }
        return parts.isEmpty() || settled.isPresent();
    }

    @SuppressWarnings("ReferenceEquality") // A manifest is replaced whenever it changes.
    private Duration round() throws IOException, InterruptedException {
        Manifest manifest = archive.manifest();
        boolean isDue = manifest != checked || missingFiles > 0 || System.nanoTime() - checkedAtNanos > RECHECK_NANOS;
        List<ArchiveFile> missing = isDue ? archive.findMissing() : List.of();
        if (isDue) {
            checked = manifest;
            checkedAtNanos = System.nanoTime();
            missingFiles = missing.size();
            sweepDue = true;
        }
        sweepDue = sweepDue && !sweep();
        IOException trouble = null;
        // The newest first, since the master may be waiting for them. One that cannot be had holds up no other.
        for (ArchiveFile file : directory.damage.exists() ? manifest.named().reversed() : missing.reversed()) {
            try {
                mendOrCopy(file);
            } catch (IOException e) {
                trouble = e;
            }
            if (archive.manifest() != manifest) {
                return Duration.ZERO;
            }
        }
        if (trouble != null) {
            throw trouble;
        }
        return missing.isEmpty() ? scrubber.step(PAUSE) : Duration.ZERO;
    }

    private void mendOrCopy(ArchiveFile file) throws IOException, InterruptedException {
        for (int part : List.of(file.firstLocalPage(), file.batchPages())) {
            if (!directory.hasPage(file, part)) {
                copyPart(file, part);
            }
        }
        // A page that no replica has must hold up no other: the file is rewritten only once each is mended or given up.
        int unmended = -1;
        for (int page = directory.damage.next(file.id(), file.firstLocalPage()); page >= 0; ) {
            Gathered chunk = mendChunk(file, page);
            if (unmended < 0 && !chunk.lacking.isEmpty()) {
                unmended = page + chunk.lacking.nextSetBit(0);
            }
            // Each further chunk would wait for the silent peer again.
            page = chunk.allAnswered || chunk.lacking.isEmpty()
                    ? directory.damage.next(file.id(), page + file.chunkAt(page))
                    : -1;
        }
        if (unmended >= 0) {
            throw new IOException("no replica that answers has page " + unmended + " of archive file " + file.id());
        }
        // The bucket cannot be mended, but it may only have given a bad answer.
        for (int page; (page = directory.damage.next(file.id(), 0)) >= 0 && page < file.firstLocalPage(); ) {
            ByteBuffer pages = directory.read(file, page, file.chunkAt(page));
            for (int i = 0; i < file.chunkAt(page); i++) {
                if (!Pages.isIntact(Pages.at(pages, i), file.id(), page + i)) {
                    throw new IOException(
                            "page " + (page + i) + " of object " + file.object()
                                    + " is damaged; put the object back, or give the page up with 'keelmq shard purge --accept-loss'");
                }
                directory.damage.mended(file.id(), page + i);
            }
        }
    }

    private void copyPart(ArchiveFile file, int firstPage) throws IOException, InterruptedException {
        int end = firstPage < file.batchPages() ? file.batchPages() : file.pages();
        BitSet damaged = new BitSet();
        try (UncachedWriter part = directory.beginCopy(file, firstPage)) {
            for (int page = firstPage; page < end; page += file.chunkAt(page)) {
                BitSet all = new BitSet();
                all.set(0, file.chunkAt(page));
                Gathered chunk = gather(file, page, all);
                if (!chunk.lacking.isEmpty() && !mayCopyDamaged(file, chunk)) {
                    throw new IOException("no replica that answers has page " + (page + chunk.lacking.nextSetBit(0))
                            + " of archive file " + file.id()
                            + "; put the file back, or give it up with 'keelmq shard purge --accept-loss'");
                }
                for (int i : chunk.lacking.stream().toArray()) {
                    damaged.set(page + i);
                }
                part.write(chunk.pages);
            }
            part.sync();
            directory.publish(file, firstPage);
        } finally {
            directory.abandonCopy(file, firstPage);
        }
        damaged.stream().forEach(page -> directory.damage.note(file, page));
    }

    /**
     * Only a master gives pages up, and it must have the rest of the file to rewrite it. So it takes a peer's damaged
     * copy, unless its own log still has the messages: holding the file would let those segments go.
     */
    private boolean mayCopyDamaged(ArchiveFile file, Gathered chunk) throws IOException, InterruptedException {
        return chunk.peerHasPart
                && archive.manifest().files().contains(file)
                && store.startPosition() > file.positions().last()
                && mayGiveUp(chunk);
    }

    private boolean mayGiveUp(Gathered chunk) throws IOException, InterruptedException {
        return chunk.allAnswered && onLogThread(() -> replica.replicator().decidesForShard());
    }

    private Gathered mendChunk(ArchiveFile file, int firstPage) throws IOException, InterruptedException {
        BitSet damaged = new BitSet();
        for (int i = 0; i < file.chunkAt(firstPage); i++) {
            damaged.set(i, directory.damage.next(file.id(), firstPage + i) == firstPage + i);
        }
        Gathered chunk = gather(file, firstPage, damaged);
        boolean givesUp = mayGiveUp(chunk);
        for (int i = damaged.nextSetBit(0); i >= 0; i = damaged.nextSetBit(i + 1)) {
            if (!chunk.lacking.get(i)) {
                directory.mend(file, firstPage + i, Pages.at(chunk.pages, i));
                mendedBytes.addAndGet(Pages.BYTES);
            } else if (givesUp) {
                directory.damage.giveUp(file.id(), firstPage + i);
            }
        }
        if (chunk.lacking.isEmpty()) {
            LOG.warn("Mended archive file {} from another copy, from page {}", file.id(), firstPage);
        }
        return chunk;
    }

    /** Asks this disk, in case a read only went wrong, then each peer in turn, and last the bucket. */
    private Gathered gather(ArchiveFile file, int page, BitSet wanted) throws IOException, InterruptedException {
        ByteBuffer pages = ByteBuffer.allocate(file.chunkAt(page) * Pages.BYTES);
        BitSet lacking = (BitSet) wanted.clone();
        if (directory.hasPage(file, page)) {
            take(directory.read(file, page, file.chunkAt(page)), file, page, pages, lacking);
        }
        boolean allAnswered = true;
        boolean peerHasPart = false;
        List<String> peers =
                new ArrayList<>(onLogThread(() -> replica.replicator().peers()));
        peers.sort(Comparator.comparing(peer -> !peer.equals(lastGoodPeer)));
        for (int i = 0; i < peers.size() && !lacking.isEmpty(); i++) {
            String peer = peers.get(i);
            try {
                ByteBuffer copy = Routine.await(onLogThread(
                        () -> replica.replicator().fetchPages(peer, file.id().toString(), page)));
                peerHasPart |= copy.hasRemaining();
                take(copy, file, page, pages, lacking);
                lastGoodPeer = lacking.isEmpty() ? peer : lastGoodPeer;
            } catch (IOException e) {
                LOG.debug("Cannot copy from {}", peer, e);
                allAnswered = false;
            }
        }
        if (!lacking.isEmpty() && file.object() instanceof ArchiveId object) {
            take(directory.bucket.read(object, page, file.chunkAt(page)), file, page, pages, lacking);
        }
        return new Gathered(pages, lacking, allAnswered, peerHasPart);
    }

    private static void take(ByteBuffer copy, ArchiveFile file, int page, ByteBuffer into, BitSet lacking) {
        for (int i = lacking.nextSetBit(0); i >= 0 && i < copy.limit() / Pages.BYTES; i = lacking.nextSetBit(i + 1)) {
            if (Pages.isIntact(Pages.at(copy, i), file.id(), page + i)) {
                Pages.at(into, i).put(Pages.at(copy, i));
                lacking.clear(i);
            }
        }
    }

    private <T> T onLogThread(Supplier<T> question) throws IOException, InterruptedException {
        return Routine.await(CompletableFuture.supplyAsync(question, logThread));
    }
}

package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.Leadership;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.log.Routine;
import io.keelmq.broker.core.lookup.QueueWalk;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.retention.ArchiveWeight;
import io.keelmq.broker.core.retention.RetentionService;
import io.keelmq.broker.core.retention.Survey;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.Store;
import io.keelmq.store.archive.ArchiveBuilder;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ManifestChange;
import io.keelmq.store.checkpoint.SegmentAge;
import io.keelmq.store.checkpoint.StoreRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A master's care of the archive, one step to a round: it copies out of the log what must outlive its segments, merges
 * and compacts files, moves them to the bucket, and carries out purges.
 */
public final class Archiver implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Archiver.class);
    private static final Duration LEAST_PAUSE = Duration.ofMillis(250);
    private static final Duration TOMBSTONE_AGE = Duration.ofDays(1);

    /** Messages of a short retention are given this long to expire by themselves, before they are copied. */
    private static final long GRACE_MILLIS = 10_000;

    private static final long BUCKET_RETRY_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** How far the purge of the log before a position has come, and why its last attempt failed, if it did. */
    public record Progress(long position, boolean done, String trouble) {}

    public final ArchiveCopier copier;
    private final Store store;
    private final Catalog catalog;
    private final LogWriter writer;
    private final ReplicaState replica;
    private final RetentionService retention;
    private final OpenTransactions transactions;
    private final BucketKeeper bucket;
    private final QueueWalk walk;
    private final Routine routine = new Routine("keelmq-archiver", "archive", this::round);
    private final AtomicLong writtenBytes = new AtomicLong();
    private final FileUsages usages;
    private long weighLogAtNanos = System.nanoTime();
    private long tryBucketAtNanos = System.nanoTime();
    private int epoch;

    /** The log before this is to be archived before its time, once the retention clock has reached that. */
    private long earlyEnd;

    private long earlyAtMillis;
    private volatile String bucketTrouble = "";
    private volatile @Nullable Purge purge;

    public Archiver(
            Store store,
            Catalog catalog,
            LogWriter writer,
            ReplicaState replica,
            RetentionService retention,
            OpenTransactions transactions,
            ArchiveCopier copier,
            BucketPolicy policy) {
        this.store = store;
        this.catalog = catalog;
        this.writer = writer;
        this.replica = replica;
        this.retention = retention;
        this.transactions = transactions;
        this.copier = copier;
        this.bucket = new BucketKeeper(store, policy);
        this.usages = new FileUsages(store);
        this.walk = new QueueWalk(store.reader());
    }

    public void start() {
        copier.start();
        routine.start();
    }

    /**
     * Starts a purge, or tells how far it has come. It is asked again and again, of whichever broker is the master.
     *
     * @param position 0, or that of the last answer
     */
    public CompletableFuture<Progress> purge(long position, boolean ownsBucket, boolean acceptsLoss) {
        return writer.read(() -> {
            writer.requireFormatLevel(StoreRecord.RETENTION_LEVEL);
            long end = position <= 0 ? store.endPosition() : Math.min(position, store.endPosition());
            Purge running = purge;
            if (position <= 0 || running == null || running.position < end) {
                running = new Purge(end, ownsBucket, acceptsLoss);
                purge = running;
                retention.wake();
                routine.wake();
            }
            running.renew();
            return new Progress(
                    end,
                    running.isDone(),
                    Stream.of(retention.trouble(), routine.trouble(), running.waitsFor)
                            .filter(trouble -> !trouble.isEmpty())
                            .findFirst()
                            .orElse(""));
        });
    }

    /** The position before which a purge is waiting for the log to go, or 0. */
    public long purgedBefore() {
        return purge instanceof Purge running && running.isWanted() ? running.position : 0;
    }

    /** The bytes of all files that this broker has made. */
    public long writtenBytes() {
        return writtenBytes.get();
    }

    /** Whether the last attempt at some step failed. */
    public boolean isFailing() {
        return replica.isMaster() && !(routine.trouble().isEmpty() && bucketTrouble.isEmpty());
    }

    public int unknownObjects() {
        return replica.isMaster() ? bucket.unknownObjects() : 0;
    }

    public boolean withholdsDeletions() {
        return replica.isMaster() && bucket.isWithholding();
    }

    @Override
    public void close() {
        routine.close();
        copier.close();
    }

    private Duration round() throws IOException, InterruptedException {
        Leadership master = Leadership.current(writer, replica);
        if (master == null || !(retention.survey() instanceof Survey survey) || survey.epoch() != master.epoch()) {
            retention.setArchiveWeight(ArchiveWeight.NONE);
            return LEAST_PAUSE;
        }
        if (epoch != master.epoch()) {
            epoch = master.epoch();
            earlyEnd = 0;
        }
        RetentionClasses classes = new RetentionClasses(catalog.view(), store.reader(), transactions);
        ArchiveJobs jobs = new ArchiveJobs(master, store, classes, copier, writtenBytes);
        Purge asked = purge instanceof Purge last && last.isWanted() ? last : null;
        // A purge takes in all that was changed before it was asked for.
        Purge ready = asked != null && survey.startedAtNanos() - asked.begunAtNanos > 0 ? asked : null;
        long purgeTo = ready == null ? 0 : ready.position;
        long staleBefore = ready == null
                ? survey.ages().olderThan(retention.limits.ageMillis())
                : ready.staleBefore(store.endPosition());
        ManifestChange.Marks marks = store.archive().manifest().marks();
        FilePlanner files = new FilePlanner(usages.weigh(epoch, classes, ready != null), staleBefore, isShortOfRoom());
        retention.setArchiveWeight(files.weight(marks.archivedTo()));

        // A step that keeps failing, as on a damaged file, must hold up no other.
        List<Routine.Step> steps = List.of(
                () -> giveUpLostPages(jobs, asked != null && asked.acceptsLoss),
                () -> merge(jobs, files),
                () -> archiveLog(jobs, survey, purgeTo),
                () -> compact(jobs, files, survey, marks.compactedTo() < purgeTo),
                () -> ready == null ? useBucket(jobs, survey) : ready.finish(jobs, bucket, usages));
        IOException failure = null;
        for (Routine.Step step : steps) {
            try {
                if ((failure == null || ready == null) && step.run()) {
                    if (ready != null) {
                        ready.waitsFor = "";
                    }
                    retention.wake();
                    return Duration.ZERO;
                }
            } catch (IOException e) {
                failure = failure == null ? e : failure;
            }
        }
        if (failure != null) {
            throw failure;
        }
        return LEAST_PAUSE;
    }

    private boolean giveUpLostPages(ArchiveJobs jobs, boolean acceptsLoss) throws IOException, InterruptedException {
        ArchiveDirectory directory = store.archive().directory;
        for (ArchiveFile file : store.archive().manifest().files()) {
            for (int page = -1; acceptsLoss && (page = directory.damage.next(file.id(), page + 1)) >= 0; ) {
                directory.damage.giveUp(file.id(), page);
            }
            boolean isMissing = acceptsLoss && !directory.holds(file);
            if (isMissing || directory.damage.hasLostPages(file.id())) {
                jobs.merge(List.of(file), !isMissing);
                LOG.error(
                        "Messages in archive file {} are damaged or missing in every copy, and LOST. Readers are told of a gap",
                        file.id());
                return true;
            }
        }
        return false;
    }

    private boolean merge(ArchiveJobs jobs, FilePlanner files) throws IOException, InterruptedException {
        List<ArchiveFile> merged = files.nextMerge();
        if (!merged.isEmpty()) {
            jobs.merge(
                    merged,
                    files.files().stream().anyMatch(usage -> merged.contains(usage.file()) && usage.liveBytes() > 0));
        }
        return !merged.isEmpty();
    }

    /** Archives the segments that are overdue, mostly dead or being purged, and closes the open one if it is among them. */
    private boolean archiveLog(ArchiveJobs jobs, Survey survey, long purgeTo) throws IOException, InterruptedException {
        List<SegmentAge> segments = jobs.master().read(store::segments);
        long from = Math.max(
                Math.max(survey.neededFrom(), segments.getFirst().start()),
                store.archive().manifest().marks().archivedTo());
        if (from >= earlyEnd && System.nanoTime() - weighLogAtNanos >= 0 && mayBeMostlyDead(jobs, survey, from)) {
            long startNanos = System.nanoTime();
            earlyEnd = new LogUsage(store, jobs.classes(), walk).worthArchivingTo(from, segments, isShortOfRoom());
            earlyAtMillis = survey.ages().nowMillis() + (survey.expiredEarly() && !isShortOfRoom() ? GRACE_MILLIS : 0);
            weighLogAtNanos = FileUsages.afterPause(startNanos);
        }
        if (transactions.isCrowded() && from >= earlyEnd && from <= store.startPosition()) {
            earlyEnd = store.commitPosition();
            earlyAtMillis = 0;
        }
        SegmentAge open = segments.getLast();
        if (open.start() < Math.max(purgeTo, earlyEnd)
                || (open.hasBatches() && open.start() < survey.overdueBefore())) {
            long before = store.endPosition();
            if (jobs.master().write(1, () -> {
                store.closeSegment();
                return store.reader().segmentStart(store.endPosition() - 1) >= before;
            })) {
                return true;
            }
        }
        long wanted = Math.max(purgeTo, survey.ages().nowMillis() >= earlyAtMillis ? earlyEnd : 0);
        long to = from;
        // The archive has only what is known to have committed.
        long undecided = jobs.master().read(transactions::oldestNeededPosition);
        for (int i = 1; i < segments.size() && segments.get(i).start() <= undecided; i++) {
            boolean isDue = segments.get(i).start() <= survey.overdueBefore()
                    || segments.get(i - 1).start() < wanted;
            to = isDue ? Math.max(to, segments.get(i).start()) : to;
            // With little room, each segment must be freed before the next is copied.
            if (to > from && isShortOfRoom()) {
                break;
            }
        }
        if (to > from) {
            // A file of one run needs no second copy.
            jobs.archiveLog(from, to, isShortOfRoom() ? ArchiveBuilder.RUN_BYTES : ArchiveBuilder.FILE_BYTES);
        }
        return to > from;
    }

    /** False while every topic has the shard's retention, so that a log full of control records is not archived early. */
    private boolean mayBeMostlyDead(ArchiveJobs jobs, Survey survey, long from) {
        return survey.expiredEarly()
                || store.archive().manifest().marks().topicDeletedAt() > from
                || Arrays.stream(store.topicIds())
                        .anyMatch(topicId -> jobs.classes().isCompacted(QueueId.of(topicId, 0)));
    }

    private boolean compact(ArchiveJobs jobs, FilePlanner files, Survey survey, boolean isPurging)
            throws IOException, InterruptedException {
        long tombstonesBefore = survey.ages().olderThan(TOMBSTONE_AGE.toMillis());
        // A restored nameserver may not know yet that compaction was switched off.
        if (jobs.classes().topics().isInDoubt()
                || !files.shouldCompact(
                        store.archive().manifest().marks().compactedTo(), tombstonesBefore, isPurging)) {
            return false;
        }
        if (!usages.areAllKnown()) {
            throw new IOException("compaction waits for an archive file that is missing or damaged");
        }
        List<ArchiveFile> inputs = files.files().stream()
                .filter(usage -> usage.compactedBytes() > 0)
                .map(FileUsage::file)
                .toList();
        jobs.compact(inputs, new UnreadTombstones(jobs, survey.holds(), tombstonesBefore));
        return true;
    }

    private boolean useBucket(ArchiveJobs jobs, Survey survey) throws InterruptedException {
        if (!store.archive().directory.bucket.isConfigured() || System.nanoTime() - tryBucketAtNanos < 0) {
            return false;
        }
        try {
            boolean stepped = bucket.step(jobs, survey.ages());
            bucketTrouble = "";
            return stepped;
        } catch (IOException e) {
            if (bucketTrouble.isEmpty()
                    && jobs.master().lasts()
                    && !Thread.currentThread().isInterrupted()) {
                LOG.warn("Cannot use the bucket, and will keep trying: {}", e.getMessage());
            }
            bucketTrouble = String.valueOf(e.getMessage());
            tryBucketAtNanos = System.nanoTime() + BUCKET_RETRY_NANOS;
            return false;
        }
    }

    private boolean isShortOfRoom() {
        return store.stats().diskHeadroomBytes() < 2 * store.segmentBytes();
    }
}

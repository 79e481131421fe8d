package io.keelmq.broker.core.archive;

import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** One purge of the log before a position. The log thread answers the operator, and the archiver's does the work. */
final class Purge {
    /** An operator who stops asking no longer wants it. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(10);

    final long position;
    final long begunAtNanos = System.nanoTime();
    final boolean acceptsLoss;
    /** Why the last step cannot be taken yet, or the empty string. */
    volatile String waitsFor = "";

    private final boolean ownsBucket;
    private volatile long askedAtNanos = begunAtNanos;
    private volatile boolean done;
    private long staleBefore;

    Purge(long position, boolean ownsBucket, boolean acceptsLoss) {
        this.position = position;
        this.ownsBucket = ownsBucket;
        this.acceptsLoss = acceptsLoss;
    }

    void renew() {
        askedAtNanos = System.nanoTime();
    }

    boolean isWanted() {
        return !done && System.nanoTime() - askedAtNanos < PATIENCE_NANOS;
    }

    boolean isDone() {
        return done;
    }

    /** Only files from before its first step are rewritten, or messages that expire meanwhile would keep it going. */
    long staleBefore(long logEnd) {
        staleBefore = staleBefore == 0 ? logEnd + 1 : staleBefore;
        return staleBefore;
    }

    /**
     * The last step: once the segments are gone from every replica, it deletes the retired objects. Returns whether it
     * deleted any.
     */
    boolean finish(ArchiveJobs jobs, BucketKeeper bucket, FileUsages usages) throws IOException, InterruptedException {
        waitsFor = obstacle(jobs);
        if (!waitsFor.isEmpty() || !jobs.copier().sweep()) {
            return false;
        }
        if (!usages.areAllKnown()) {
            throw new IOException("an archive file is missing or damaged; wait until it is mended, or accept the loss");
        }
        done = jobs.store().archive().manifest().retired().isEmpty();
        if (!done && !bucket.delete(jobs, Long.MAX_VALUE, ownsBucket)) {
            throw new IOException("the shard was restored or force-elected, or the bucket has objects that it does not"
                    + " know, so a copy of it may need what it would delete; if there is none, add --own-bucket");
        }
        return !done;
    }

    private String obstacle(ArchiveJobs jobs) {
        if (jobs.store().startPosition() < position) {
            return "the master has yet to drop its old segments";
        }
        if (jobs.master().replica().replicator().oldestSlaveStart() < position) {
            return "a slave has yet to drop its old segments; see 'keelmq cluster status'";
        }
        return jobs.classes().topics().isInDoubt() ? "the nameserver may have been restored" : "";
    }
}

package io.keelmq.broker.core.archive;

import io.keelmq.broker.core.retention.LogAges;
import io.keelmq.proto.wire.Names;
import io.keelmq.store.Store;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveId;
import io.keelmq.store.archive.Manifest;
import io.keelmq.store.archive.ManifestChange;
import io.keelmq.store.archive.Pages;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Moves files to the bucket, and deletes the objects that the log has retired. The archiver's thread owns it.
 *
 * <p>A key is logged, as retired, before its upload, so the log names every object that this shard has made. Any other is
 * reported and left alone. It may come from a copy of this shard, or from the original of which this is the copy, and
 * either may need what this one has retired. So nothing is deleted while there is one, or after a forced election, until an
 * operator has said so. Each master leaves an empty object now and then, so that a quiet shard is noticed too.
 */
final class BucketKeeper {
    private static final Logger LOG = LoggerFactory.getLogger(BucketKeeper.class);
    private static final long LIST_MILLIS = Duration.ofHours(1).toMillis();
    private static final int DELETIONS_PER_ROUND = 100;

    /** The unknown objects that were there when an operator said that this shard owns the bucket. They hold up no deletion. */
    private Set<String> accepted = Set.of();

    private final Store store;
    private final ArchiveDirectory directory;
    private final BucketPolicy policy;
    private int epoch;
    private long listedAtMillis;
    private long markedAtMillis;
    private volatile Set<String> unknown = Set.of();
    private volatile boolean withholding;

    BucketKeeper(Store store, BucketPolicy policy) {
        this.store = store;
        this.directory = store.archive().directory;
        this.policy = policy;
    }

    /** Any thread. */
    int unknownObjects() {
        return unknown.size();
    }

    /** Any thread. Whether deletions wait for an operator. */
    boolean isWithholding() {
        return withholding;
    }

    /** Does one step, and says whether it did any. */
    boolean step(ArchiveJobs jobs, LogAges ages) throws IOException, InterruptedException {
        Manifest manifest = store.archive().manifest();
        long oldEnough = ages.olderThan(policy.uploadAfterMillis());
        for (ArchiveFile file : manifest.files()) {
            if (file.object() == null
                    && file.builtAt() < oldEnough
                    && directory.holds(file)
                    && directory.damage.next(file.id(), 0) < 0) {
                upload(jobs, file);
                return true;
            }
        }
        boolean isNewEpoch = epoch != jobs.master().epoch();
        if (manifest.files().stream().anyMatch(file -> file.object() != null)
                && (isNewEpoch
                        || ages.nowMillis() - markedAtMillis
                                >= Math.max(LIST_MILLIS, policy.deleteAfterMillis() / 4))) {
            directory.bucket.put(announce(jobs), 0, InputStream::nullInputStream);
            markedAtMillis = ages.nowMillis();
        }
        long expired = ages.olderThan(policy.deleteAfterMillis());
        boolean hasDeletions = manifest.retired().values().stream().anyMatch(at -> at < expired);
        if (isNewEpoch || (hasDeletions && !withholding) || ages.nowMillis() - listedAtMillis >= LIST_MILLIS) {
            boolean deleted = delete(jobs, expired, false);
            epoch = jobs.master().epoch();
            listedAtMillis = ages.nowMillis();
            return deleted;
        }
        return false;
    }

    /**
     * Lists the bucket, and then deletes some of the objects that were retired before a position, if it may.
     *
     * @param ownsBucket an operator has said that no other cluster uses them
     */
    boolean delete(ArchiveJobs jobs, long retiredBefore, boolean ownsBucket) throws IOException, InterruptedException {
        // Only what is committed at DISK may be deleted.
        Manifest manifest = jobs.master().write(1, store.archive()::manifest);
        compareWith(manifest, directory.bucket.list());
        if (ownsBucket) {
            jobs.log(ManifestChange.of(new ManifestChange.Marks(0, 0, 0, store.endPosition()), List.of()));
            accepted = unknown;
        }
        long ownedAt = store.archive().manifest().marks().bucketOwnedAt();
        boolean isForced = jobs.master().replica().lastForcedEpoch() > (ownedAt == 0 ? 0 : store.epochAt(ownedAt - 1));
        withholding = !manifest.retired().isEmpty() && (isForced || !accepted.containsAll(unknown));
        List<ArchiveId> due = manifest.retired().entrySet().stream()
                .filter(object -> object.getValue() < retiredBefore && !withholding)
                .map(Map.Entry::getKey)
                .limit(DELETIONS_PER_ROUND)
                .toList();
        for (ArchiveId object : due) {
            directory.bucket.delete(object);
        }
        if (!due.isEmpty()) {
            jobs.log(ManifestChange.ofObjects(Map.of(), due));
        }
        return !due.isEmpty();
    }

    private void compareWith(Manifest manifest, Map<String, Long> listed) {
        Set<String> strangers = new HashSet<>(listed.keySet());
        manifest.retired().keySet().forEach(object -> strangers.remove(object.toString()));
        for (ArchiveFile file : manifest.files()) {
            if (file.object() instanceof ArchiveId object) {
                strangers.remove(object.toString());
                long pages = listed.getOrDefault(object.toString(), 0L) / Pages.BYTES;
                for (int page = Math.clamp(pages, 0, file.batchPages()); page < file.batchPages(); page++) {
                    directory.damage.note(file, page);
                }
            }
        }
        if (!unknown.containsAll(strangers)) {
            LOG.warn(
                    "The bucket has {} objects of this shard that its log does not name, such as {}. They are left alone."
                            + " If no copy of this cluster uses the bucket, remove them",
                    strangers.size(),
                    Names.quote(Collections.min(strangers)));
        }
        unknown = strangers;
    }

    /** The replicas drop their copies on the strength of this one, so it is read back first. */
    private void upload(ArchiveJobs jobs, ArchiveFile file) throws IOException, InterruptedException {
        ArchiveId object = announce(jobs);
        directory.bucket.put(object, (long) file.pages() * Pages.BYTES, () -> new FilePages(directory, file));
        if (!directory.bucket.verify(file, object).isEmpty()) {
            throw new IOException("object " + object + " did not read back as archive file " + file.id());
        }
        jobs.log(ManifestChange.replacing(List.of(file), List.of(file.uploadedAs(object))));
    }

    /** Makes a key for a new object, and logs it as retired, so that an upload which fails half-way is deleted later. */
    private ArchiveId announce(ArchiveJobs jobs) throws IOException, InterruptedException {
        ArchiveId object = ArchiveId.fresh(jobs.master().epoch());
        jobs.log(ManifestChange.ofObjects(Map.of(object, store.endPosition()), List.of()));
        return object;
    }

    /** A local file's pages, in order. */
    private static final class FilePages extends InputStream {
        private final ArchiveDirectory directory;
        private final ArchiveFile file;
        private ByteBuffer chunk = ByteBuffer.allocate(0);
        private int nextPage;

        FilePages(ArchiveDirectory directory, ArchiveFile file) {
            this.directory = directory;
            this.file = file;
        }

        @Override
        public int read() throws IOException {
            return hasMore() ? chunk.get() & 0xFF : -1;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (!hasMore()) {
                return -1;
            }
            int count = Math.min(length, chunk.remaining());
            chunk.get(into, offset, count);
            return count;
        }

        private boolean hasMore() throws IOException {
            if (!chunk.hasRemaining() && nextPage < file.pages()) {
                chunk = directory.readAndCheck(file, nextPage);
                nextPage += file.chunkAt(nextPage);
            }
            return chunk.hasRemaining();
        }
    }
}

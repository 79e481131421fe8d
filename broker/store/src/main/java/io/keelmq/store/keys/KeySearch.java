package io.keelmq.store.keys;

import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.StoreReader;
import io.keelmq.store.archive.ArchiveFile;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One walk through the index, from the oldest archive file to the log's end, in short steps. It finds every retained
 * message with a key, and now and then one whose key has the same hash. One thread at a time.
 */
public final class KeySearch {
    private static final Logger LOG = LoggerFactory.getLogger(KeySearch.class);

    private static final int SOURCES_PER_STEP = 16;

    /**
     * What to look for.
     *
     * @param from and {@code to} are positions of the log, between which the messages were appended
     * @param starts for some queues, the first offset that is wanted
     */
    public record Query(int topicId, int keyCrc, long from, long to, Map<Long, Long> starts, int max) {}

    public record Hit(long queue, long offset) {}

    public enum Progress {
        DONE,
        GOING_ON,
        /** The next source has yet to be indexed. */
        WAITING
    }

    /** The offsets that are still wanted of a queue. */
    private record Wanted(long start, long end) {}

    private final KeyFiles files;
    private final KeyFollower follower;
    private final KeyBackfill backfill;
    private final StoreReader store;
    private final Query query;
    private final int hash;

    private final List<Hit> hits = new ArrayList<>();
    private final Map<Long, Wanted> wanted = new HashMap<>();
    private final Queue<ArchiveFile> archived = new ArrayDeque<>();
    private long position;

    public KeySearch(KeyFiles files, KeyFollower follower, KeyBackfill backfill, Query query) {
        this.files = files;
        this.follower = follower;
        this.backfill = backfill;
        this.store = files.store.reader();
        this.query = query;
        this.hash = KeyRows.hash(query.topicId, query.keyCrc);
        begin();
    }

    /** Each queue's are in the order of their offsets. */
    public List<Hit> hits() {
        return hits;
    }

    public Progress step() throws IOException {
        for (int sources = 0; sources < SOURCES_PER_STEP; sources++) {
            if (hits.size() >= query.max || (archived.isEmpty() && position >= query.to)) {
                return Progress.DONE;
            } else if (!files.isLoaded()) {
                return Progress.WAITING;
            }
            try {
                if (!(archived.peek() instanceof ArchiveFile file ? searchArchive(file) : searchLog())) {
                    return Progress.WAITING;
                }
            } catch (KeyFiles.BadKeyFileException e) {
                LOG.info("A key file is made again if it is still needed: {}", e.getMessage());
            }
        }
        return Progress.GOING_ON;
    }

    /** The log's start is taken first, since a batch is in the archive before it leaves the log. */
    private void begin() {
        long logStart = store.startPosition();
        position = Math.max(logStart, query.from);
        hits.clear();
        wanted.clear();
        archived.clear();
        store.archive().manifest().files().stream()
                .filter(file -> file.positions().first() < Math.min(logStart, query.to)
                        && file.positions().last() >= query.from
                        && QueueId.topicId(file.queues().first()) <= query.topicId
                        && QueueId.topicId(file.queues().last()) >= query.topicId)
                .forEach(archived::add);
    }

    private boolean searchArchive(ArchiveFile file) throws IOException {
        if (search(files.of(file.id()))) {
            archived.remove();
        } else if (store.archive().manifest().files().contains(file)) {
            backfill.demand(KeyBackfill.reachOf(file));
            return false;
        } else {
            begin();
        }
        return true;
    }

    private boolean searchLog() throws IOException {
        KeyFile file = files.covering(position);
        if (file != null && search(file)) {
            position = file.stretch().to();
        } else if (follower.search(position, query.to, query.topicId, hash, this::visit)) {
            position = query.to;
        } else if (position < store.startPosition()) {
            begin();
        } else {
            if (position < follower.start()) {
                backfill.demand(KeyBackfill.Reach.DISK);
            }
            return false;
        }
        return true;
    }

    private boolean search(@Nullable KeyFile file) throws IOException {
        if (file == null || file.skipped().contains(query.topicId)) {
            return false;
        }
        files.search(file, hash, this::visit);
        return true;
    }

    /** A queue's offsets rise from source to source, so one that does not was met in a source that overlaps this. */
    private boolean visit(long queue, long offset) throws IOException {
        if (QueueId.topicId(queue) == query.topicId && offset >= store.startOffset(queue)) {
            Wanted range = wanted.get(queue);
            if (range == null) {
                long start = query.from == 0 ? 0 : store.offsetAtCold(queue, query.from);
                range = new Wanted(
                        Math.max(start, query.starts.getOrDefault(queue, 0L)), store.offsetAtCold(queue, query.to));
                wanted.put(queue, range);
            }
            if (offset >= range.start && offset < range.end) {
                hits.add(new Hit(queue, offset));
                wanted.put(queue, new Wanted(offset + 1, range.end));
            }
        }
        return hits.size() < query.max;
    }
}

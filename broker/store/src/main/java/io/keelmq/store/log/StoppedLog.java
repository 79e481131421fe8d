package io.keelmq.store.log;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * The log of a broker that is not running, damaged or not, for the offline tools. It holds the directory's lock, and
 * changes nothing unless told to.
 */
public final class StoppedLog implements Closeable {
    private static final int SEARCH_BYTES = 1 << 20;

    private final LogDirectory directory;
    private final SegmentFiles files;
    private Survey survey;

    private StoppedLog(LogDirectory directory, SegmentFiles files) throws IOException {
        this.directory = directory;
        this.files = files;
        this.survey = new Survey(directory.path(), files);
    }

    public static StoppedLog open(Path dir) throws IOException {
        if (!Files.isDirectory(new SegmentFiles(dir).logDir())) {
            throw new IOException(dir + " has no commitlog directory; name the directory that the broker was given");
        }
        LogDirectory directory = LogDirectory.lock(dir);
        try {
            return new StoppedLog(directory, new SegmentFiles(directory.path()));
        } catch (IOException | RuntimeException e) {
            directory.unlock();
            throw e;
        }
    }

    public boolean hasIdentity() throws IOException {
        return directory.readIdentity();
    }

    /** Where the oldest segment that is present starts. */
    public long startPosition() {
        return survey.segments().start();
    }

    /** No entry reaches past this position, where the last file ends. */
    public long limitPosition() {
        return survey.segments().end();
    }

    /** Empty if the file that records it is missing or unreadable. */
    public OptionalLong flushedPosition() {
        FlushMark.Range mark = survey.mark();
        return mark == null ? OptionalLong.empty() : OptionalLong.of(mark.flushed());
    }

    /** Each segment is taken to reach to the next. */
    public List<SegmentInfo> segments() {
        return survey.segments().all().stream().map(Segment::info).toList();
    }

    /** Scans from an entry boundary. The scan fails where the entries end: ask {@link #damageAt} what that means. */
    public EntryScanner scan(long from) {
        return survey.reader().scan(from, limitPosition());
    }

    /** The loss of the oldest segments, if that has happened. */
    public @Nullable LogDamagedException missingStart() {
        return survey.missingStart();
    }

    /** The damage at a position where a scan failed, or ran out; null if the log just ends there, torn or not. */
    public @Nullable LogDamagedException damageAt(long position, @Nullable LogDamagedException finding)
            throws IOException {
        return survey.damageAt(position, finding);
    }

    public boolean isBlankFrom(long position) throws IOException {
        return survey.isBlankFrom(position);
    }

    /** The next position after damage at which an entry seems to start, among those that were flushed. */
    public OptionalLong nextEntryAfter(long position) throws IOException {
        ByteBuffer window = ByteBuffer.allocate(SEARCH_BYTES);
        long limit = flushedPosition().orElse(Long.MAX_VALUE);
        for (Segment segment : survey.segments().from(position)) {
            long end = Math.min(Math.min(limit, segment.end()), segment.start() + segment.fileBytes());
            for (long from = Math.max(position + 1, segment.start()); end - from >= Entry.MIN_BYTES; ) {
                survey.reader().read(from, window.clear().limit((int) Math.min(SEARCH_BYTES, end - from)));
                int candidates = window.limit() - Entry.HEADER_BYTES + 1;
                for (int at = 0; at < candidates; at++) {
                    if (Entry.position(window, at) == from + at && Entry.headerProblem(window, at, from + at) == null) {
                        return OptionalLong.of(from + at);
                    }
                }
                from += candidates;
            }
        }
        return OptionalLong.empty();
    }

    /**
     * Durably makes the log what lies between its oldest segment and an entry boundary. The stop no longer counts as
     * clean, so that an election prefers a replica that lost nothing.
     */
    public void cutAt(long end) throws IOException {
        directory.forgetCleanStop();
        files.createDirectories();
        long start = Math.min(startPosition(), end);
        long durable = Math.clamp(flushedPosition().orElse(start), start, end);
        try (FlushMark mark = new FlushMark(directory.path(), new FlushMark.Range(start, durable))) {
            new Recovery(directory, files, survey).keepUpTo(end, durable, false);
            mark.set(new FlushMark.Range(start, end));
        }
        survey = new Survey(directory.path(), files);
    }

    /** Gives the directory a new disk id, and no cluster. */
    public void createIdentity() throws IOException {
        directory.createIdentity();
    }

    @Override
    public void close() throws IOException {
        directory.unlock();
    }
}

package io.keelmq.store.log;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;

/**
 * Walks entries in order, verifying each and its link to the one before, and leaves nothing in the page cache. It may
 * wait for the disk. One thread opens, uses and closes it.
 */
public final class EntryScanner implements AutoCloseable {
    private static final int FIRST_READ_BYTES = 16 << 10;
    private static final int LARGEST_READ_BYTES = 2 << 20;

    private final Segments segments;
    private final ColdReader reader;
    private final long to;
    private final int cutsAtStart;

    @SuppressWarnings("MustBeClosedChecker")
    private Arena arena = Arena.ofConfined();

    private ByteBuffer window = ByteBuffer.allocate(0);
    private long windowPosition;
    private int readBytes = FIRST_READ_BYTES;
    private int at;
    private long next;
    private boolean linked;
    private int lastCrc;

    EntryScanner(Segments segments, ColdReader reader, long from, long to) {
        this.segments = segments;
        this.reader = reader;
        this.windowPosition = from;
        this.next = from;
        this.to = to;
        this.cutsAtStart = segments.cutCount();
    }

    /**
     * Moves to the next entry that starts below the scan's end, if there is one.
     *
     * @throws LogDamagedException if that entry is not what was written
     */
    public boolean next() throws IOException {
        if (next >= to) {
            return false;
        }
        try {
            advance();
        } catch (LogDamagedException finding) {
            throw reader.unlessCut(finding, cutsAtStart);
        }
        return true;
    }

    public long position() {
        return Entry.position(window, at);
    }

    /** The end of the last entry found intact, which is where the next one starts. */
    public long endPosition() {
        return next;
    }

    public int epoch() {
        return Entry.epoch(window, at);
    }

    public long appendTime() {
        return Entry.appendTime(window, at);
    }

    public boolean startsSegment() {
        return Entry.startsSegment(window, at);
    }

    public boolean isHole() {
        return Entry.isHole(window, at);
    }

    /** The entry's records, valid until the next call of {@link #next}. */
    public ByteBuffer payload() {
        return Entry.payload(window, at);
    }

    public long payloadPosition() {
        return position() + Entry.payloadOffset(window, at);
    }

    @Override
    public void close() {
        arena.close();
    }

    /** Demands that the next entry name this CRC as its predecessor's. */
    void follow(int crc) {
        linked = true;
        lastCrc = crc;
    }

    public void skipToEnd() throws IOException {
        boolean more = true;
        while (more) {
            more = next();
        }
    }

    private void advance() throws IOException {
        Segment segment = segments.require(next);
        if (segment.end() - next < Entry.MIN_BYTES) {
            throw new LogDamagedException(segment.file(), next, "the segment ends within an entry");
        }
        load(segment, Entry.HEADER_BYTES);
        int length = ColdReader.checkHeader(segment, window, at, next);
        load(segment, length);
        ColdReader.checkBody(segment, window, at);
        if (linked && Entry.previousCrc(window, at) != lastCrc) {
            throw new LogDamagedException(segment.file(), next, "the entry does not follow the one before it");
        }
        follow(Entry.crc(window, at));
        next += length;
    }

    /** Makes the window hold {@code bytes} from the next position. Reads grow, so that a short scan stays cheap. */
    @SuppressWarnings("MustBeClosedChecker") // close() closes the arena.
    private void load(Segment segment, int bytes) throws IOException {
        at = (int) (next - windowPosition);
        if (window.limit() - at >= bytes) {
            return;
        }
        // A file that was cut short is read up to its end, so that the damage is found at the entry it hit.
        long available = Math.min(Math.min(segment.end(), segment.start() + segment.fileBytes()), to) - next;
        int wanted = (int) Math.max(bytes, Math.min(readBytes, available));
        readBytes = Math.min(LARGEST_READ_BYTES, readBytes * 2);
        window.position(at);
        if (wanted > window.capacity()) {
            Arena outgrown = arena;
            arena = Arena.ofConfined();
            window = arena.allocate(wanted).asByteBuffer().put(window);
            outgrown.close();
        } else {
            window.compact();
        }
        windowPosition = next;
        at = 0;
        try {
            reader.read(next + window.position(), window.limit(wanted));
        } catch (LogDamagedException e) {
            throw new LogDamagedException(e.file(), next, e.problem());
        }
    }
}

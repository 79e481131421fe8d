package io.keelmq.store.log;

import java.nio.ByteBuffer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Gives leases on bytes that are in the hot window and resident, and never touches the disk. Any thread. */
final class HotReader {
    private final Segments segments;
    private final LongSupplier freshStart;

    /** Bytes from {@code freshStart} on were written moments ago, and are taken to be resident without asking. */
    HotReader(Segments segments, LongSupplier freshStart) {
        this.segments = segments;
        this.freshStart = freshStart;
    }

    @Nullable
    Lease lease(long position, int length) {
        Segment segment = segments.holding(position);
        Mapping mapping = segment == null ? null : segment.mapping();
        if (segment == null || mapping == null || length < 0 || position + length > segment.end()) {
            return null;
        }
        int offset = segment.offsetOf(position);
        // The end is read again once pinned: a truncation either sees the pin, or has lowered the end by then.
        if (mapping.pins().add(offset, length)
                && position + length <= segment.end()
                && mapping.channel().isOpen()
                && isResident(mapping, position, offset, length)) {
            return new Lease(mapping, position, offset, length);
        }
        mapping.unpin(offset);
        return null;
    }

    @Nullable
    Lease leaseEntries(long position, int maxBytes) {
        Segment segment = segments.holding(position);
        if (segment == null) {
            return null;
        }
        int span = (int) Math.min(Math.max(maxBytes, Entry.MIN_BYTES), segment.end() - position);
        try (Lease window = lease(position, span)) {
            if (window == null) {
                return null;
            }
            int length = wholeEntries(window.bytes(), position);
            if (length == span) {
                return window.retain();
            }
            return length == 0 ? null : lease(position, length);
        }
    }

    /** The length of the entries that fit in the window, or of the first if it does not; 0 if none starts there. */
    private static int wholeEntries(ByteBuffer window, long position) {
        int at = 0;
        while (window.limit() - at >= Entry.HEADER_BYTES && Entry.headerProblem(window, at, position + at) == null) {
            int length = Entry.length(window, at);
            if (length > window.limit() - at) {
                return at == 0 ? length : at;
            }
            at += length;
        }
        return at;
    }

    private boolean isResident(Mapping mapping, long position, int offset, int length) {
        return position >= freshStart.getAsLong()
                || mapping.isLocked(offset, offset + length)
                || mapping.isResident(offset, offset + length);
    }
}

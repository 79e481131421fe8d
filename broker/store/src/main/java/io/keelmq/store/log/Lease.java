package io.keelmq.store.log;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/**
 * A counted reference to resident bytes of the log. Until it is released they stay mapped and unchanged, even if they
 * expire or are truncated, and the log does not evict them. Any thread may use it, and no method blocks.
 */
public final class Lease implements AutoCloseable {
    private static final VarHandle REFERENCES = referencesHandle();

    private final Mapping mapping;
    private final FileChannel channel;
    private final long position;
    private final int offset;
    private final int length;

    private volatile int references = 1;

    Lease(Mapping mapping, long position, int offset, int length) {
        this.mapping = mapping;
        this.channel = mapping.channel();
        this.position = position;
        this.offset = offset;
        this.length = length;
    }

    public int length() {
        return length;
    }

    /** A new read-only view of the bytes, in the mapping. */
    public ByteBuffer bytes() {
        if (references <= 0) {
            throw released();
        }
        return mapping.bytes().slice(offset, length);
    }

    /** The segment's file, for {@code sendfile}. It is shared: do not close it. */
    public FileChannel channel() {
        return channel;
    }

    /** Where the bytes start in {@link #channel}. */
    public long fileOffset() {
        return offset;
    }

    public Lease retain() {
        change(1);
        return this;
    }

    public void release() {
        if (change(-1) == 0) {
            mapping.unpin(offset);
        }
    }

    /** The same as {@link #release}. */
    @Override
    public void close() {
        release();
    }

    private int change(int delta) {
        while (true) {
            int count = references;
            if (count <= 0) {
                throw released();
            }
            if (REFERENCES.compareAndSet(this, count, count + delta)) {
                return count + delta;
            }
        }
    }

    private IllegalStateException released() {
        return new IllegalStateException("the lease at position " + position + " was already released");
    }

    private static VarHandle referencesHandle() {
        try {
            return MethodHandles.lookup().findVarHandle(Lease.class, "references", int.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }
}

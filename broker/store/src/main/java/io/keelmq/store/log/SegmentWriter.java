package io.keelmq.store.log;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Puts bytes at the end of the open segment, in one of the {@link AppendMode}s. The log thread owns it. */
sealed interface SegmentWriter extends Closeable {
    /** A sparse file is never written through its mapping, where a full disk would be a SIGBUS. */
    static SegmentWriter open(Path file, AppendMode mode, boolean blocksReserved) throws IOException {
        return mode == AppendMode.MAPPED && blocksReserved ? new Mapped() : new Called(file);
    }

    /** Writes the first {@code count} parts, each from index 0 to its limit, and may move their positions. */
    void write(Segment segment, ByteBuffer[] parts, int count, int bytes) throws IOException;

    /** Copies into the mapping. */
    final class Mapped implements SegmentWriter {
        @Override
        public void write(Segment segment, ByteBuffer[] parts, int count, int bytes) {
            Mapping mapping = segment.requireMapping();
            int offset = segment.offsetOf(segment.end());
            for (int i = 0; i < count; i++) {
                mapping.put(offset, parts[i].rewind());
                offset += parts[i].limit();
            }
        }

        @Override
        public void close() {}
    }

    /** Makes one gathering write, on a channel that no reader shares. */
    final class Called implements SegmentWriter {
        private FileChannel channel;
        private long channelOffset;

        Called(Path file) throws IOException {
            channel = FileChannel.open(file, StandardOpenOption.WRITE);
        }

        @Override
        public void write(Segment segment, ByteBuffer[] parts, int count, int bytes) throws IOException {
            boolean interrupted = false;
            try {
                while (true) {
                    try {
                        writeAt(segment.offsetOf(segment.end()), parts, count, bytes);
                        return;
                    } catch (ClosedByInterruptException e) {
                        interrupted |= Thread.interrupted();
                        channel = FileChannel.open(segment.named(), StandardOpenOption.WRITE);
                        channelOffset = 0;
                    }
                }
            } finally {
                if (interrupted) {
                    Thread.currentThread().interrupt();
                }
            }
        }

        private void writeAt(long offset, ByteBuffer[] parts, int count, int bytes) throws IOException {
            if (channelOffset != offset) {
                channel.position(offset);
            }
            for (int i = 0; i < count; i++) {
                parts[i].rewind();
            }
            for (long written = 0; written < bytes; ) {
                written += channel.write(parts, 0, count);
            }
            channelOffset = offset + bytes;
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }
}

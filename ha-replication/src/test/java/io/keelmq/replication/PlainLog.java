package io.keelmq.replication;

import io.keelmq.proto.replication.EpochMark;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** A log of zeros in which any byte is an entry, and whose fsync ends when the test says so. */
final class PlainLog implements ReplicatedLog {
    static final int OPENING_BYTES = 10;

    final List<EpochMark> epochs = new ArrayList<>();
    long start;
    long end;
    long flushed;
    long commit;
    int flushRequests;
    boolean damaged;
    Runnable beforeChange = () -> {};

    @Override
    public long startPosition() {
        return start;
    }

    @Override
    public long endPosition() {
        return end;
    }

    @Override
    public long flushedPosition() {
        return flushed;
    }

    @Override
    public long commitPosition() {
        return commit;
    }

    @Override
    public List<EpochMark> epochs() {
        return epochs;
    }

    @Override
    public boolean hasCompleteState() {
        return start == 0;
    }

    @Override
    public boolean isDamaged() {
        return damaged;
    }

    @Override
    public void beginEpoch(int epoch) {
        epochs.add(EpochMark.newBuilder().setEpoch(epoch).setPosition(end).build());
        end += OPENING_BYTES;
    }

    @Override
    public void appendReplicated(ByteBuffer entries) {
        beforeChange.run();
        end += entries.remaining();
    }

    @Override
    public void requestFlush() {
        flushRequests++;
    }

    @Override
    public void commit(long position) {
        commit = position;
    }

    @Override
    public void truncate(long position) {
        beforeChange.run();
        end = position;
    }

    @Override
    public void reset(long position) {
        start = position;
        end = position;
    }

    @Override
    public void retainFrom(long masterStart) {
        start = masterStart;
    }

    @Override
    public void read(long position, int maxBytes, Reader reader) {
        int length = (int) Math.min(maxBytes, end - position);
        reader.onEntries(Unpooled.wrappedBuffer(new byte[length]), length);
    }
}

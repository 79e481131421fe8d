package io.keelmq.store.checkpoint;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Copies records into pieces small enough for one log entry each, without splitting any. */
public final class Chunks implements Consumer<ByteBuffer> {
    private static final int CHUNK_BYTES = 60 * 1024;

    private final List<ByteBuffer> chunks = new ArrayList<>();
    private long bytes;

    @Override
    public void accept(ByteBuffer records) {
        if (chunks.isEmpty() || chunks.getLast().remaining() < records.remaining()) {
            chunks.add(ByteBuffer.allocate(Math.max(CHUNK_BYTES, records.remaining())));
        }
        bytes += records.remaining();
        chunks.getLast().put(records.duplicate());
    }

    public List<ByteBuffer> toList() {
        return chunks.stream().map(chunk -> chunk.duplicate().flip()).toList();
    }

    public long bytes() {
        return bytes;
    }
}

package io.keelmq.broker.core.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.TestCore;
import io.keelmq.broker.core.lookup.QueueWalk;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.checkpoint.Chunks;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A topic of two queues, with room for ten batches. */
class TopicSizeTest {
    private static final long QUIET = QueueId.of(1, 0);
    private static final long BUSY = QueueId.of(1, 1);

    private TestCore master;
    private TopicSize size;

    @BeforeEach
    void start(@TempDir Path dir) throws IOException {
        master = new TestCore(dir);
        master.run(() -> master.store.raiseFormatLevel(StoreRecord.RETENTION_LEVEL));
        size = new TopicSize(master.store.reader(), 105_000);
    }

    @AfterEach
    void stop() throws IOException {
        master.close();
    }

    @Test
    void whatHasGoneByOtherMeansDoesNotPushOutTheRest() throws IOException {
        append(QUIET);
        for (int sent = 1; sent <= 40; sent++) {
            append(BUSY);
            assertThat(firstKept(QUIET)).as("after %d batches", sent).isZero();
            deleteBefore(BUSY, sent);
        }

        for (int i = 0; i < 12; i++) {
            append(BUSY);
        }
        assertThat(firstKept(QUIET)).isOne();
    }

    @Test
    void whatItHasLetGoItselfLeavesTheCountExact() throws IOException {
        for (int sent = 1; sent <= 40; sent++) {
            append(BUSY);
            long first = firstKept(BUSY);
            assertThat(first).isEqualTo(Math.max(0, sent - 10));
            deleteBefore(BUSY, first);
        }
    }

    private long firstKept(long queue) throws IOException {
        long cutoff = size.cutoff(new long[] {QUIET, BUSY}, new QueueWalk(master.store.reader()));
        return master.store.reader().offsetAtCold(queue, cutoff);
    }

    private void append(long queue) {
        BatchWriter batch = new BatchWriter();
        batch.begin(queue);
        batch.append(0, null, null, Map.of(), new byte[10_000]);
        commit(batch.finish(Codec.NONE));
    }

    private void deleteBefore(long queue, long offset) {
        Chunks records = new Chunks();
        NextOffsetsRecord starts = new NextOffsetsRecord(StoreRecord.START_OFFSETS, records);
        starts.accept(queue, offset);
        starts.finish();
        commit(records.toList().getFirst());
    }

    private void commit(ByteBuffer record) {
        master.run(() -> {
            master.store.append(record);
            master.core.writer.commit(master.store.endPosition());
        });
    }
}

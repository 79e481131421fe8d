package io.keelmq.store;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.store.index.IndexSource;
import io.keelmq.store.index.MemoryIndex;
import io.keelmq.store.log.CommitLog;
import io.keelmq.store.log.EntryScanner;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Feeds the rebuilding of one index file. That needs only the batches, since each carries its offset. */
final class LogAsIndexSource implements IndexSource {
    private final CommitLog log;

    LogAsIndexSource(CommitLog log) {
        this.log = log;
    }

    @Override
    public long startPosition() {
        return log.startPosition();
    }

    @Override
    public void scan(long from, long to, MemoryIndex into) throws IOException {
        try (EntryScanner entry = log.scan(from, to)) {
            while (entry.next()) {
                into.addEntry(entry.position(), entry.appendTime());
                ByteBuffer records = entry.payload();
                for (int at = 0; at < records.limit(); at += LogRecord.length(records, at)) {
                    if (LogRecord.type(records, at) == BatchRecord.TYPE) {
                        into.addBatch(records, at, LogRecord.length(records, at), entry.payloadPosition() + at);
                    }
                }
            }
        }
    }
}

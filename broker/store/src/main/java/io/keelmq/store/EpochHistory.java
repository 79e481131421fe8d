package io.keelmq.store;

import io.keelmq.proto.batch.LogRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Where each epoch starts. The log thread changes it, and any thread may take the list. */
final class EpochHistory {
    /** Epochs that have expired are remembered up to this many, to judge replicas and readers that were long away. */
    private static final int KEPT = 1024;

    private static final int EPOCH_BYTES = Integer.BYTES + Long.BYTES;

    private volatile List<EpochStart> epochs = List.of();
    private int last;

    List<EpochStart> list() {
        return epochs;
    }

    int last() {
        return last;
    }

    void observe(int epoch, long position) {
        if (epoch > last) {
            List<EpochStart> longer = new ArrayList<>(epochs);
            longer.add(new EpochStart(epoch, position));
            epochs = List.copyOf(longer);
            last = epoch;
        }
    }

    void forgetBefore(long logStart) {
        List<EpochStart> kept = epochs;
        while (kept.size() > KEPT && kept.get(1).position() <= logStart) {
            kept = kept.subList(1, kept.size());
        }
        epochs = List.copyOf(kept);
    }

    void snapshot(Consumer<ByteBuffer> records) {
        ByteBuffer record = LogRecord.allocate(StoreRecord.EPOCHS, true, epochs.size() * EPOCH_BYTES);
        epochs.forEach(start -> record.putInt(start.epoch()).putLong(start.position()));
        records.accept(record.flip());
    }

    void restore(ByteBuffer payload) {
        List<EpochStart> restored = new ArrayList<>();
        while (payload.hasRemaining()) {
            restored.add(new EpochStart(payload.getInt(), payload.getLong()));
        }
        epochs = List.copyOf(restored);
        last = restored.isEmpty() ? 0 : restored.getLast().epoch();
    }
}

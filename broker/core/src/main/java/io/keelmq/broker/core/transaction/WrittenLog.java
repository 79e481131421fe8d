package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.store.Store;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/** A {@link TransactionLog} on the broker's own store. */
record WrittenLog(Store store, LogWriter writer, ReplicaState replica) implements TransactionLog {
    @Override
    public <T> CompletableFuture<T> write(Purpose purpose, int bytes, Function<Consumer<List<ByteBuffer>>, T> step) {
        Durability durability = switch (purpose) {
            case BEGIN, END -> Durability.DISK;
            case OPEN -> Durability.SAFE;
            case NOTE -> Durability.MEMORY;
        };
        return writer.write(bytes, purpose == Purpose.BEGIN || purpose == Purpose.OPEN, durability, () -> {
            writer.requireFormatLevel(OpenTransactions.FORMAT_LEVEL);
            return step.apply(entry -> {
                if (!entry.isEmpty()) {
                    store.append(entry.toArray(ByteBuffer[]::new));
                }
            });
        });
    }

    @Override
    public int maxEntryBytes() {
        return store.maxPayloadBytes();
    }

    @Override
    public int epoch() {
        return replica.epoch();
    }
}

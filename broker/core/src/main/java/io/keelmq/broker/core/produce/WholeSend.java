package io.keelmq.broker.core.produce;

import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.TransactionalBatch;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.ObjLongConsumer;

/** The batches of one of the SDK's transactions on this shard. Unlike those of a send, they are all stored or all refused. */
public final class WholeSend {
    private final ByteBuffer body;
    private final SendBatches batches;
    private final Runnable checkQueues;
    private final ObjLongConsumer<SendBatches> count;
    private final long arrivalNanos = System.nanoTime();
    private boolean admitted;

    WholeSend(ByteBuffer body, SendBatches batches, Runnable checkQueues, ObjLongConsumer<SendBatches> count) {
        this.body = body;
        this.batches = batches;
        this.checkQueues = checkQueues;
        this.count = count;
        batches.throwAnyRefusal();
    }

    public int bytes() {
        return body.limit();
    }

    /** Has the batches withheld from readers until a marker follows them. */
    public void enlist(long producerId, short producerEpoch) {
        for (RecordIterator batch = new RecordIterator(body); batch.next(); ) {
            TransactionalBatch.enlist(body, batch.at(), producerId, producerEpoch);
        }
    }

    /** On the log thread: the records to append now. It throws {@link ProblemException} if any batch is refused. */
    public List<ByteBuffer> admit() {
        checkQueues.run();
        batches.throwAnyRefusal();
        admitted = true;
        return body.hasRemaining() ? List.of(body) : List.of();
    }

    /** Once the entry is durable, and while the body is still held. */
    public void onStored() {
        if (admitted) {
            count.accept(batches, arrivalNanos);
        }
    }
}

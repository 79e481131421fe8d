package io.keelmq.it.hotpaths;

import io.keelmq.proto.batch.BatchCheck;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.Random;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.infra.Blackhole;

/** What the producer, the broker and the consumer each do to a batch. Times are for one message. */
@OperationsPerInvocation(Batches.MESSAGES)
public class Batches extends HotPath {
    static final int MESSAGES = 32;

    @Param({"100", "1024"})
    public int bodyBytes;

    @Param({"NONE", "LZ4"})
    public Codec codec;

    private final BatchWriter writer = new BatchWriter();
    private final BatchReader reader = new BatchReader();
    private final byte[][] bodies = new byte[MESSAGES][];
    private ByteBuffer room;
    private ByteBuffer stored;

    @Setup
    public void prepare() {
        Random random = new Random(1);
        for (int i = 0; i < MESSAGES; i++) {
            bodies[i] = new byte[bodyBytes];
            for (int at = 0; at < bodyBytes / 2; at++) {
                bodies[i][at] = (byte) random.nextInt();
            }
        }
        room = ByteBuffer.allocateDirect(MESSAGES * (2 * bodyBytes + BatchRecord.HEADER_BYTES));
        ByteBuffer batch = encode();
        stored = ByteBuffer.allocateDirect(batch.remaining()).put(batch).flip();
        BatchRecord.stamp(stored, 0, 0, 1);
        if (check() != null) {
            throw new IllegalStateException("a refusal would be measured: " + check());
        }
    }

    @Benchmark
    public ByteBuffer encode() {
        writer.begin(QueueId.of(1, 0), room);
        for (byte[] body : bodies) {
            writer.append(1_000, null, null, Map.of(), body);
        }
        return writer.finish(codec);
    }

    @Benchmark
    public String check() {
        return new BatchCheck().problem(stored, 0);
    }

    @Benchmark
    public void decode(Blackhole sink) {
        sink.consume(BatchRecord.isIntact(stored, 0));
        for (reader.open(stored, 0); reader.next(); ) {
            sink.consume(reader.body());
        }
    }
}

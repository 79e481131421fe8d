package io.keelmq.client.internal.produce;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Receipt;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchCheck;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.BatchRefusal;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@SuppressWarnings("FutureReturnValueIgnored")
class PendingRequestTest {
    private final PendingRequest request = new PendingRequest(0, PendingRequest.FULL_BYTES, 0, 0);

    @AfterEach
    void release() {
        request.releaseBytes();
    }

    @ParameterizedTest
    @CsvSource({"NONE,1", "NONE,16", "NONE,1000", "NONE,100000", "LZ4,1", "LZ4,16", "ZSTD,16", "ZSTD,100000"})
    void aFullRequestDecodesToEachQueuesMessagesInOrder(Codec codec, int queues) {
        long seed = Long.getLong("seed", System.nanoTime());
        System.out.println("seed " + seed);
        Random random = new Random(seed);
        Map<Integer, List<String>> sent = new HashMap<>();
        for (int n = 0; request.hasRoom(1_000); n++) {
            int queue = random.nextInt(queues);
            String body = n + "x".repeat(random.nextInt(900));
            add(queue, body);
            sent.computeIfAbsent(queue, unused -> new ArrayList<>()).add(body);
        }
        request.seal(codec);

        assertThat(decode()).as("seed %d", seed).isEqualTo(sent);
        assertThat(request.sizeBytes()).isLessThanOrEqualTo(PendingRequest.FULL_BYTES);
    }

    @Test
    void interleavedQueuesShareBatches() {
        for (int n = 0; n < 1_000; n++) {
            add(n % 4, "m");
        }
        assertThat(request.batchCount()).isEqualTo(4);
    }

    @ParameterizedTest
    @CsvSource({"16,1", "1000,4"})
    void onlyARequestOfSmallBatchesGrowsPastAMebibyte(int queues, int mebibytes) {
        for (int n = 0; request.hasRoom(1_100); n++) {
            add(n % queues, "x".repeat(1_000));
        }
        assertThat(request.sizeBytes()).isBetween((mebibytes << 20) - 2_000, mebibytes << 20);
    }

    @Test
    void aRefusedBatchFailsAlone() {
        PendingSend first = add(0, "a");
        PendingSend refused = add(1, "b");
        PendingSend third = add(2, "c");
        PendingSend fourth = add(0, "d");
        BatchRefusal.Builder refusal = BatchRefusal.newBuilder()
                .setBatchIndex(1)
                .setProblem(ProblemException.permanent(ProblemCode.UNKNOWN_TOPIC, "gone")
                        .problem());

        int stored = request.complete(
                Stored.newBuilder()
                        .addBaseOffsets(10)
                        .addBaseOffsets(20)
                        .addRefusals(refusal)
                        .build(),
                new UnseenFailures());

        assertThat(stored).isEqualTo(3);
        assertThat(first).isCompletedWithValue(new Receipt("orders", 0, 10));
        assertThat(fourth).isCompletedWithValue(new Receipt("orders", 0, 11));
        assertThat(third).isCompletedWithValue(new Receipt("orders", 2, 20));
        assertThatThrownBy(refused::join).hasCauseInstanceOf(UnknownTopicException.class);
    }

    @Test
    void anAnswerWithoutOffsetsIsNoSuccess() {
        PendingSend send = add(0, "a");
        request.complete(Stored.getDefaultInstance(), new UnseenFailures());
        assertThatThrownBy(send::join)
                .cause()
                .isInstanceOfSatisfying(
                        KeelException.class, e -> assertThat(e.mayBeStored()).isTrue());
    }

    private PendingSend add(int queue, String body) {
        Message message = Message.to("orders").key("k").tag("t").body(body).build();
        PendingSend send = new PendingSend();
        request.add(
                new TopicRoute(7, "orders", 4, List.of(), List.of()),
                QueueId.of(7, queue),
                message,
                MessageSize.check(message),
                1_000,
                send);
        return send;
    }

    private Map<Integer, List<String>> decode() {
        Map<Integer, List<String>> bodies = new HashMap<>();
        ByteBuf body = request.body();
        ByteBuffer records = body.nioBuffer();
        BatchReader reader = new BatchReader();
        for (int at = 0; at < records.limit(); at += LogRecord.length(records, at)) {
            assertThat(new BatchCheck().problem(records, at)).isNull();
            assertThat(LogRecord.length(records, at)).isLessThanOrEqualTo(PendingRequest.FULL_BATCH_BYTES);
            List<String> queue = bodies.computeIfAbsent(
                    QueueId.queue(BatchRecord.queueId(records, at)), unused -> new ArrayList<>());
            reader.open(records, at);
            while (reader.next()) {
                queue.add(new String(reader.body(), UTF_8));
            }
        }
        body.release();
        return bodies;
    }
}

package io.keelmq.broker.protocol.keel;

import static io.keelmq.broker.protocol.keel.TestReader.PATIENCE;
import static io.keelmq.broker.protocol.keel.TestReader.queuesAt;
import static io.keelmq.broker.protocol.keel.TestReplica.KIB;
import static io.keelmq.broker.protocol.keel.TestReplica.MIB;
import static io.keelmq.broker.protocol.keel.TestReplica.queue;
import static io.keelmq.broker.protocol.keel.TestReplica.queues;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.log.LogReader;
import io.keelmq.broker.core.replica.ReplicaState.Role;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.Lag;
import io.keelmq.proto.data.MeasureLag;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.QueuesStopped.Reason;
import io.keelmq.proto.data.ReportDamage;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Subscribe.Mode;
import io.keelmq.store.log.LogCache;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ColdReadTest {
    @TempDir
    Path dir;

    private TestReplica replica() throws IOException {
        return new TestReplica(dir, c -> c.hotWindowBytes(MIB).sealBatches(5000), Map.of("read.master-cold-rate", "0"));
    }

    @Test
    void replaysManyQueuesInOnePassOverTheLog() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(25, 500, queues(2000));
            replica.flush();

            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.LIVE, queues(2000)));
            reader.readMessages(50_000);

            assertThat(replica.served("cold")).isGreaterThan(reader.bodyBytes - 2 * MIB);
            assertThat(replica.count("keelmq.read.disk.bytes")).isLessThan(reader.bodyBytes * 11 / 10);
            assertThat(reader.deliveries).isLessThan(500);
        }
    }

    @Test
    void replayingOneQueueReadsOnlyItsBatches() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(20, KIB, queues(500));

            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.LIVE, queue(77)));
            reader.readMessages(20);

            assertThat(replica.count("keelmq.read.disk.bytes")).isPositive().isLessThanOrEqualTo(reader.bodyBytes);
        }
    }

    @Test
    void aQueueThatJoinsLateIsServedFromItsOwnOffset() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(200, 20 * KIB, queues(3));
            TestReader reader = replica.connect().grant(2 * MIB).subscribe(queuesAt(0, Mode.LIVE, queue(0)));
            reader.readMessages(50);

            reader.subscribe(queuesAt(3, Mode.LIVE, queue(1))).subscribe(queuesAt(190, Mode.LIVE, queue(2)));
            reader.grantPlenty().readMessages(200 + 197 + 10);
        }
    }

    @Test
    void stalledReadersShareOneBudgetAndCannotStopAnother() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(800, 10 * KIB, queue(0));
            List<TestReader> stalled = new ArrayList<>();
            for (int i = 0; i < 40; i++) {
                stalled.add(replica.connect()
                        .subscribe(queuesAt(0, Mode.LIVE, queue(0)))
                        .grantPlenty());
            }
            await().atMost(PATIENCE).until(() -> replica.bufferedBytes() >= ColdSource.READ_AHEAD_BYTES);

            replica.connect()
                    .grantPlenty()
                    .subscribe(queuesAt(0, Mode.LIVE, queue(0)))
                    .readMessages(800);
            assertThat(replica.bufferedBytes()).isLessThan(ColdSource.READ_AHEAD_BYTES + 40 * 256 * KIB);

            for (TestReader reader : stalled) {
                reader.close();
            }
            await().atMost(PATIENCE).until(() -> replica.bufferedBytes() == 0);
        }
    }

    @Test
    void recentDataThatIsNotResidentIsReadOffTheEventLoopAndUnthrottled() throws IOException {
        try (TestReplica replica = new TestReplica(dir, 64 * MIB)) {
            replica.send(100, 100 * KIB, queue(0));
        }
        LogCache.evict(dir);
        try (TestReplica rebooted =
                new TestReplica(dir, c -> c.hotWindowBytes(64 * MIB), Map.of("read.master-cold-rate", "1KiB"))) {
            rebooted.slaves = List.of("b");
            LogCache.evict(dir);
            long residentBytes = LogCache.residentBytesBelow(dir, 4 * MIB);

            rebooted.connect()
                    .grantPlenty()
                    .subscribe(queuesAt(0, Mode.LIVE, queue(0)))
                    .readMessages(100);

            // A file system that lives in memory evicts nothing.
            assertThat(rebooted.served("cold")).isGreaterThanOrEqualTo(3 * MIB - residentBytes);
            assertThat(rebooted.count("keelmq.read.fallback.bytes")).isZero();
        }
    }

    @Test
    void aFlippedBitStopsItsOwnQueueAfterAllThatPrecedesIt() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(10, 10 * KIB, queues(2));
            long entry = replica.append(10 * KIB, null, queue(0));
            replica.send(300, 10 * KIB, queues(2));
            replica.flush();
            Path segment = flipBit(entry + 5 * KIB);

            TestReader reader = replica.connect().grantPlenty().subscribe(queuesAt(0, Mode.LIVE, queues(2)));
            QueuesStopped stop = reader.nextStop();

            assertThat(stop.getReason()).isEqualTo(Reason.DAMAGED);
            assertThat(stop.getQueuesList()).containsExactly(queue(0));
            assertThat(stop.getMessage()).contains(segment.getFileName().toString(), Long.toString(entry));
            assertThat(reader.nextOffset(queue(0))).isEqualTo(10);
            assertThat(replica.damage).isNotEmpty();
            reader.readMessages(10 + 310);
        }
    }

    @Test
    void reportedDamageIsCheckedAgainstThisCopy() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(10, KIB, queues(2));
            long entry = replica.append(KIB, null, queue(1));
            replica.flush();
            TestReader reader = replica.connect();
            Request.Builder report = Request.newBuilder()
                    .setReportDamage(
                            ReportDamage.newBuilder().addQueues(queue(1)).addOffsets(4));
            assertThat(reader.call(report).hasProblem()).isFalse();

            flipBit(entry + 500);
            assertThat(reader.call(report).getProblem().getCode()).isEqualTo(ProblemCode.DAMAGED);
        }
    }

    @Test
    void findsOffsetsAndMeasuresLag() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(30, 100 * KIB, queues(2));
            long earlier = System.currentTimeMillis();
            await().until(() -> System.currentTimeMillis() > earlier + 1);
            replica.send(2, 10, queue(1));
            TestReader reader = replica.connect();

            assertThat(find(reader, StartPoint.Kind.EARLIEST, 0)).containsExactly(0L, 0L, 0L);
            assertThat(find(reader, StartPoint.Kind.LATEST, 0)).containsExactly(0L, 32L, 30L);
            assertThat(find(reader, StartPoint.Kind.TIME, earlier + 1)).containsExactly(0L, 30L, 30L);

            Request.Builder measure = Request.newBuilder()
                    .setMeasureLag(MeasureLag.newBuilder()
                            .addAllQueues(List.of(queue(1), queue(0)))
                            .addAllOffsets(List.of(0L, 30L)));
            Lag lag = reader.call(measure).getLag();
            assertThat(lag.getEndOffsetsList()).containsExactly(32L, 30L);
            assertThat(lag.getBytes(0)).isBetween(5L * MIB, replica.store.endPosition());
            assertThat(lag.getMillis(0)).isPositive();
            assertThat(lag.getBytes(1)).isZero();
            assertThat(lag.getSlaveAvailable()).isFalse();

            replica.take(Role.SLAVE);
            assertThat(reader.call(measure).getProblem().getCode()).isEqualTo(ProblemCode.NOT_MASTER);
        }
    }

    @Test
    void chunksForASlaveCoverTheLogByEveryPath() throws IOException {
        try (TestReplica replica = replica()) {
            replica.send(20, 300 * KIB, queue(0));
            replica.send(40, 10 * KIB, queue(0));
            long last = replica.append(100, null, queue(5));

            long position = 0;
            while (position < replica.store.endPosition()) {
                LogReader.Chunk chunk =
                        replica.core.reader.chunk(position, 128 * KIB).join();
                long chunkEnd = position + chunk.bytes();
                while (position < chunkEnd) {
                    position += replica.store.reader().entryBytesCold(position);
                }
                assertThat(position).as("the end of the chunk's last entry").isEqualTo(chunkEnd);
                assertThat(chunk.body().release()).isTrue();
            }
            LogReader.Chunk small = replica.core.reader.chunk(last, 128 * KIB).join();
            assertThat(small.body()).isInstanceOf(ByteBuf.class);
            assertThat(small.body().release()).isTrue();

            for (String path : List.of("cold", "sendfile", "gather")) {
                assertThat(replica.count("keelmq.read.replication.bytes", "path", path))
                        .isPositive();
            }
            assertThat(BatchRecord.queueId(replica.core.reader.recordsAt(last).join(), 0))
                    .isEqualTo(queue(5));
        }
    }

    private static List<Long> find(TestReader reader, StartPoint.Kind kind, long millis) throws IOException {
        FindOffsets.Builder find = FindOffsets.newBuilder()
                .addAllQueues(List.of(queue(2), queue(1), queue(0)))
                .setStart(StartPoint.newBuilder().setKind(kind).setTimeMillis(millis));
        return reader.call(Request.newBuilder().setFindOffsets(find))
                .getOffsets()
                .getOffsetsList();
    }

    /** In the first segment, where a position is also the offset in the file. */
    private Path flipBit(long position) throws IOException {
        try (Stream<Path> segments = Files.list(dir.resolve("commitlog"))) {
            Path first = segments.sorted().findFirst().orElseThrow();
            try (FileChannel file = FileChannel.open(first, StandardOpenOption.READ, StandardOpenOption.WRITE)) {
                ByteBuffer one = ByteBuffer.allocate(1);
                file.read(one, position);
                file.write(one.put(0, (byte) (one.get(0) ^ 1)).flip(), position);
            }
            return first;
        }
    }
}

package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.PATIENCE;
import static io.keelmq.it.consume.Orders.assertExactly;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.pollToEnd;
import static io.keelmq.it.consume.Orders.pollUntil;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Consumer;
import io.keelmq.client.DamagedDataException;
import io.keelmq.client.Gap;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Meters;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReaderFaultTest {
    @TempDir
    Path directory;

    @Test
    void readsOnThroughAChangeOfMasterWithNoGapOrRepeat() throws Exception {
        try (LocalCluster cluster = cluster().start()) {
            Orders orders = new Orders(cluster.client(), 4);
            Reader reader = cluster.client().reader().subscribe(orders.topic).build();
            AtomicBoolean stop = new AtomicBoolean();
            Future<?> sending = orders.keepSending(stop);
            List<ReceivedMessage> messages = poll(reader, 100);

            cluster.stopBroker("s1-a");
            pollUntil(reader, messages, () -> messages.getLast().servedBy().equals("s1-b"));
            stop.set(true);
            sending.get();
            pollUntil(reader, messages, () -> messages.size() >= orders.sent());

            assertExactly(messages, orders.sent());
        }
    }

    @Test
    @Tag("slow")
    void anExpiredOffsetIsToldWithTheNumberMissed() throws IOException {
        try (LocalCluster cluster =
                cluster().set("store.retention-size", "16MiB").start()) {
            KeelClient keel = cluster.client();
            Orders orders = new Orders(keel, 1).send(1);
            Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();
            Consumer.Builder strict =
                    keel.consumer("strict").subscribe(orders.topic).gapPolicy(GapPolicy.STOP);
            try (Consumer member = strict.start(handled::add)) {
                eventually().until(() -> handled.size() == 1);
            }
            eventually().until(() -> {
                orders.send(20, 100_000);
                return keel.admin().offsets(orders.topic).getFirst().earliest() > 1;
            });
            // The slave drops its segments only after the master has, and serves them until then.
            eventually()
                    .until(() -> keel.admin().clusterStatus().shards().getFirst().brokers().stream()
                            .allMatch(broker -> broker.logStart() > 0));

            for (ReplicaPolicy policy : ReplicaPolicy.values()) {
                List<Gap> gaps = new ArrayList<>();
                Reader reader = keel.reader()
                        .assign(orders.queue(0), 0)
                        .until(Start.latest())
                        .replicaPolicy(policy)
                        .onGap(gaps::add)
                        .build();
                List<ReceivedMessage> messages = pollToEnd(reader);

                assertThat(gaps).isNotEmpty().allMatch(gap -> gap.reason() == Gap.Reason.EXPIRED);
                assertThat(messages.size()
                                + gaps.stream().mapToLong(Gap::missed).sum())
                        .isEqualTo(orders.sent());
            }

            Supplier<GroupStatus.Queue> status =
                    () -> keel.admin().describeGroup("strict").queues().getFirst();
            try (Consumer member = strict.start(handled::add)) {
                eventually().until(() -> status.get().stuck() != null);
                assertThat(status.get().stuck().error()).contains("retention");
            }
            assertThat(handled).hasSize(1);
            assertThat(status.get().offset()).isEqualTo(1);
            keel.admin().resetGroup("strict", null, Start.latest());
            strict.start(handled::add);
            orders.send(1);
            eventually().until(() -> handled.size() == 2);
        }
    }

    @Test
    void aGroupThatHasCommittedNothingIsToldWhatExpiredSinceItStarted() throws IOException {
        try (LocalCluster cluster =
                cluster().replicas(1).set("store.retention-size", "16MiB").start()) {
            KeelClient keel = cluster.client();
            Orders orders = new Orders(keel, 1).send(1);
            Map<String, Start> starts =
                    Map.of("earliest", Start.earliest(), "time", Start.at(Instant.EPOCH), "latest", Start.latest());
            starts.forEach((group, start) -> keel.consumer(group)
                    .subscribe(orders.topic)
                    .startFrom(start)
                    .startPolling()
                    .close());
            eventually().until(() -> {
                orders.send(20, 100_000);
                return keel.admin().offsets(orders.topic).getFirst().earliest() > 1;
            });

            for (String group : starts.keySet()) {
                List<Gap> gaps = new ArrayList<>();
                try (PollingConsumer member = keel.consumer(group)
                        .subscribe(orders.topic)
                        .onGap(gaps::add)
                        .startPolling()) {
                    poll(member, 1);
                }
                assertThat(gaps)
                        .as(group)
                        .first()
                        .extracting(Gap::reason, Gap::offset)
                        .containsExactly(Gap.Reason.EXPIRED, group.equals("latest") ? 1L : 0L);
            }
        }
    }

    @Test
    void aCorruptBatchComesFromAnotherReplicaOrIsAGap() throws IOException {
        try (LocalCluster cluster = cluster().start();
                Producer producer = cluster.client().producer().build()) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic("orders", 1);
            producer.send(Message.to("orders").body("spoilt on one replica").build())
                    .join();
            producer.send(Message.to("orders").body("spoilt on both replicas").build())
                    .join();
            spoil(cluster.directory("s1-a"), "spoilt on one", 0);
            spoil(cluster.directory("s1-a"), "spoilt on both", 0);
            spoil(cluster.directory("s1-b"), "spoilt on both", 0);
            List<Gap> gaps = new ArrayList<>();
            Reader reader = keel.reader().subscribe("orders").onGap(gaps::add).build();
            List<ReceivedMessage> messages = new ArrayList<>();

            // The reader may find both copies bad before the brokers have given the entry up.
            await().atMost(Duration.ofMinutes(1))
                    .pollInSameThread()
                    .ignoreException(DamagedDataException.class)
                    .until(() -> {
                        reader.poll(Duration.ofMillis(100)).forEach(messages::add);
                        return !gaps.isEmpty();
                    });

            assertThat(messages).extracting(ReceivedMessage::bodyText).containsExactly("spoilt on one replica");
            assertThat(gaps)
                    .extracting(Gap::reason, Gap::offset, Gap::missed)
                    .containsExactly(Tuple.tuple(Gap.Reason.LOST, 1L, 1L));
        }
    }

    @Test
    void aBatchWithACorruptHeaderCostsNoOtherQueueAMessage() throws IOException {
        try (LocalCluster cluster = cluster().start()) {
            Orders orders = new Orders(cluster.client(), 3).send(9).send(1, 33).send(9);
            // The tag bits, in the envelope of the one-message batch.
            spoil(cluster.directory("s1-a"), "9" + " ".repeat(33), 75);
            Reader reader = cluster.client().reader().subscribe(orders.topic).build();

            assertExactly(poll(reader, 19), 19);
            assertThat(reader.replicaSwitches().values()).anyMatch(switches -> switches > 0);
        }
    }

    @Test
    void anUndecodableBatchIsReportedAndWedgesNoGroup() throws IOException {
        try (LocalCluster cluster = cluster().replicas(1).start()) {
            Orders orders = new Orders(cluster.client(), 1).send(1);
            sendUndecodable(cluster.nameserverAddress(), orders.topic);
            orders.send(1);
            List<Gap> gaps = new CopyOnWriteArrayList<>();
            List<ReceivedMessage> handled = new CopyOnWriteArrayList<>();

            cluster.client()
                    .consumer("billing")
                    .subscribe(orders.topic)
                    .onGap(gaps::add)
                    .start(handled::add);

            eventually().until(() -> handled.size() == 2);
            assertThat(handled).extracting(ReceivedMessage::offset).containsExactly(0L, 2L);
            assertThat(gaps).extracting(Gap::reason).containsExactly(Gap.Reason.UNDECODABLE);
        }
    }

    private LocalCluster.Builder cluster() {
        return LocalCluster.in(directory).set("store.segment-size", "8MiB");
    }

    private static void spoil(Path broker, String text, int bytesBefore) throws IOException {
        try (Stream<Path> files = Files.list(broker.resolve("commitlog"))) {
            for (Path file : files.toList()) {
                int at = Files.readString(file, StandardCharsets.ISO_8859_1).indexOf(text);
                if (at >= 0) {
                    try (RandomAccessFile segment = new RandomAccessFile(file.toFile(), "rw")) {
                        segment.seek(at - bytesBefore);
                        int good = segment.read();
                        segment.seek(at - bytesBefore);
                        segment.write(good ^ 1);
                    }
                    return;
                }
            }
        }
        throw new AssertionError("No segment of " + broker + " holds " + text);
    }

    /** What a faulty producer would send: a good checksum over bytes that are no Zstandard frame. */
    private static void sendUndecodable(String nameserver, String topic) {
        try (Cluster raw =
                Cluster.connect(Address.parseList(nameserver), null, Tls.OFF, PATIENCE, PATIENCE, Meters.NONE, null)) {
            BatchWriter writer = new BatchWriter();
            writer.begin(raw.topic(topic).queueId(0));
            writer.append(0, null, null, Map.of(), new byte[1_000]);
            ByteBuffer record = writer.finish(Codec.ZSTD).putInt(BatchRecord.HEADER_BYTES, 0);
            int checksumAt = BatchRecord.ENVELOPE_BYTES + 17;
            CRC32C checksum = new CRC32C();
            checksum.update(record.duplicate().position(checksumAt + Integer.BYTES));
            record.putInt(checksumAt, (int) checksum.getValue());

            Request.Builder send =
                    Request.newBuilder().setSend(Send.newBuilder().setProducerId(1));
            Response response = raw.connect(
                            raw.routes().master("s1").getAddress(), raw.nextLoop(), new BrokerConnection.Listener() {})
                    .ready()
                    .thenCompose(master -> master.request(send, Unpooled.wrappedBuffer(record)))
                    .join();
            assertThat(response.getStored().getBaseOffsetsList()).containsExactly(1L);
        }
    }
}

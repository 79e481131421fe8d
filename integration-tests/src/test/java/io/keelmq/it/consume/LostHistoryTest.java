package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import io.keelmq.broker.Broker;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.Gap;
import io.keelmq.client.GapException;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelClient;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.client.Transaction;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.data.EpochOrigin;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.wire.Handshake;
import io.micrometer.core.instrument.Gauge;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Every history begins with orders 0 to 4. What is read after them is lost, and other orders take its offsets. */
@Tag("slow")
class LostHistoryTest {
    private static final long QUEUE = QueueId.of(1, 0);
    private static final String ANY_PORT = "127.0.0.1:0";

    @TempDir
    Path directory;

    private LocalCluster cluster;
    private KeelClient keel;
    private Orders orders;
    private Broker readOnly;

    @AfterEach
    void stop() throws IOException {
        stopReadOnly();
        cluster.close();
    }

    @Test
    void aCommitOfWhatAForcedElectionCutSkipsNothing() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(2));
        cluster.stopBroker("s1-b");
        orders.send(5);
        List<Gap> gaps = new ArrayList<>();
        PollingConsumer member = keel.consumer("billing")
                .subscribe(orders.topic)
                .onGap(gaps::add)
                .startPolling();
        poll(member, 10);
        // This one's place comes from skipped batches alone.
        PollingConsumer picky = keel.consumer("picky")
                .subscribe(orders.topic)
                .tags("none")
                .until(Start.latest())
                .startPolling();
        Orders.pollToEnd(picky);

        replaceByForce("s1-a", "s1-b");
        orders.send(10);
        member.commit();
        picky.commit();

        assertThat(committed("billing")).isEqualTo(5);
        assertThat(committed("picky")).isEqualTo(5);
        assertThat(numbers(poll(member, 10))).isEqualTo(range(10, 20));
        assertThat(gaps).extracting(Gap::reason, Gap::resumeOffset).containsExactly(tuple(Gap.Reason.TRUNCATED, 5L));
        member.commit();
        assertThat(committed("billing")).isEqualTo(15);
    }

    @Test
    void goingBackAfterAnAbortOrASeekHidesNoTruncation() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(2));
        cluster.stopBroker("s1-b");
        orders.send(5);
        PollingConsumer member =
                keel.consumer("billing").subscribe(orders.topic).startPolling();
        ReceivedMessage ninth = poll(member, 10).get(8);
        member.commit(Map.of(orders.queue(0), 8L));
        Reader reader = keel.reader().subscribe(orders.topic).build();
        poll(reader, 10);

        replaceByForce("s1-a", "s1-b");
        orders.send(10);
        try (Transaction aborted = keel.producer().build().beginTransaction()) {
            aborted.consumed(ninth);
        }
        reader.seek(orders.queue(0), 8);

        assertThat(numbers(poll(member, 10))).isEqualTo(range(10, 20));
        assertThat(numbers(poll(reader, 10))).isEqualTo(range(10, 20));
    }

    @Test
    void aSeekGetsPastAGapAmongRedrivenLetters() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(2));
        try (Consumer _ = keel.consumer("billing").subscribe(orders.topic).start(_ -> {
            throw new DeadLetterException("no");
        })) {
            eventually().until(() -> keel.admin().deadLetters("billing", 5).size() == 5);
        }
        cluster.stopBroker("s1-b");
        keel.admin().redrive("billing", 1);
        PollingConsumer member = keel.consumer("billing")
                .subscribe(orders.topic)
                .gapPolicy(GapPolicy.STOP)
                .startPolling();
        poll(member, 1);

        replaceByForce("s1-a", "s1-b");
        Gap gap =
                catchThrowableOfType(GapException.class, () -> poll(member, 1)).gap();
        member.seek(gap.queue(), gap.resumeOffset());

        orders.send(1);
        assertThat(numbers(poll(member, 1))).containsExactly(5);
    }

    /** Orders 5 to 9 are only on the first broker, and 10 to 12 only on the second, at the same offsets. */
    @Test
    void brokersThatAreForcedInTurnMakeNobodySkip() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(2));
        cluster.stopBroker("s1-b");
        orders.send(5);
        replaceByForce("s1-a", "s1-b");
        orders.send(3);
        List<Gap> gaps = new ArrayList<>();
        PollingConsumer member = keel.consumer("billing")
                .subscribe(orders.topic)
                .onGap(gaps::add)
                .startPolling();
        assertThat(numbers(poll(member, 8))).endsWith(10, 11, 12);

        replaceByForce("s1-b", "s1-a");
        orders.send(1);

        member.commit();
        assertThat(committed("billing")).isEqualTo(5);
        assertThat(numbers(poll(member, 6))).containsExactly(5, 6, 7, 8, 9, 13);
        assertThat(gaps).extracting(Gap::reason, Gap::resumeOffset).containsExactly(tuple(Gap.Reason.TRUNCATED, 5L));
    }

    /** The reader subscribed before the epoch that is lost, so only a delivery can have told it where that began. */
    @Test
    void aReaderThatStayedOnASlaveThroughAnElectionRepeatsNothing() throws IOException {
        start(LocalCluster.in(directory).replicas(2));
        startReadOnly("s1-c");
        orders.send(5);
        List<Gap> gaps = new ArrayList<>();
        Reader reader = keel.reader()
                .subscribe(orders.topic)
                .replicaPolicy(ReplicaPolicy.SLAVE_ONLY)
                .onGap(gaps::add)
                .build();
        poll(reader, 5);
        cluster.stopBroker("s1-a");
        orders.send(3);
        poll(reader, 3);

        replaceByForce("s1-b", "s1-a");
        orders.send(4);

        assertThat(numbers(poll(reader, 4))).isEqualTo(range(8, 12));
        assertThat(gaps).extracting(Gap::reason, Gap::resumeOffset).containsExactly(tuple(Gap.Reason.TRUNCATED, 5L));
    }

    /** The slave that it waits on never had what is lost, so it has nothing to cut. */
    @Test
    void aReaderThatWaitsBeyondASlavesEndThroughAForcedElectionSkipsNothing() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(2));
        cluster.stopBroker("s1-b");
        startReadOnly("s1-c");
        List<Gap> gaps = new ArrayList<>();
        Reader reader = keel.reader()
                .subscribe(orders.topic)
                .replicaPolicy(ReplicaPolicy.SLAVE_ONLY)
                .onGap(gaps::add)
                .build();
        poll(reader, 5);
        stopReadOnly();
        orders.send(5);
        startReadOnly("s1-d");
        poll(reader, 5);
        cluster.stopBroker("s1-a");
        stopReadOnly();
        Gauge cursors =
                startReadOnly("s1-c").metrics().get("keelmq.read.cursors").gauge();
        Orders.pollUntil(reader, new ArrayList<>(), () -> cursors.value() == 1);

        force("s1-b");
        orders.send(10);

        List<ReceivedMessage> messages = new ArrayList<>();
        Orders.pollUntil(reader, messages, () -> numbers(messages).contains(19));
        assertThat(numbers(messages)).isEqualTo(range(10, 20));
        assertThat(gaps).extracting(Gap::reason, Gap::resumeOffset).containsExactly(tuple(Gap.Reason.TRUNCATED, 5L));
    }

    /** As after a power cut of every replica, or a repair: the same disk returns unclean, and nobody forces anything. */
    @Test
    void aLogThatReturnsShorterMisleadsNeitherAGroupNorAReader() throws IOException {
        startWithFiveOrders(LocalCluster.in(directory).replicas(1));
        Path disk = cluster.directory("s1-a");
        Path earlier = directory.resolve("earlier");
        cluster.stopBroker("s1-a");
        copy(disk, earlier);
        Files.delete(earlier.resolve("clean-stop"));
        cluster.startBroker("s1-a");
        orders.send(5);
        PollingConsumer member =
                keel.consumer("billing").subscribe(orders.topic).startPolling();
        poll(member, 10);
        Offsets end;
        List<EpochOrigin> origins;
        try (RawClient reader = connect()) {
            FindOffsets.Builder find =
                    FindOffsets.newBuilder().addQueues(QUEUE).setStart(StartPoints.of(Start.latest()));
            end = reader.call(Request.newBuilder().setFindOffsets(find)).getOffsets();
            Subscribe.Builder atEnd = Subscribe.newBuilder().addQueues(QUEUE).addOffsets(end.getOffsets(0));
            origins = reader.call(Request.newBuilder().setSubscribe(atEnd)).getOriginsList();
        }

        cluster.stopBroker("s1-a");
        Files.move(disk, directory.resolve("lost"));
        Files.move(earlier, disk);
        cluster.startBroker("s1-a");
        orders.send(10);
        member.commit();

        assertThat(committed("billing")).isEqualTo(5);
        try (RawClient reader = connect()) {
            reader.call(Request.newBuilder()
                    .setSubscribe(Subscribe.newBuilder()
                            .addQueues(QUEUE)
                            .addOffsets(end.getOffsets(0))
                            .addEpochs(end.getEpoch())
                            .addAllOrigins(origins)));
            QueuesStopped stop = reader.exchange(new byte[0]).getQueuesStopped();
            assertThat(stop.getReason()).isEqualTo(QueuesStopped.Reason.TRUNCATED);
            assertThat(stop.getOffsetsList()).containsExactly(5L);
        }
    }

    private void startWithFiveOrders(LocalCluster.Builder shape) throws IOException {
        start(shape);
        orders.send(5);
    }

    private void start(LocalCluster.Builder shape) throws IOException {
        cluster = shape.set("store.segment-size", "1MiB").start();
        keel = cluster.client();
        orders = new Orders(keel, 1);
    }

    /** One at a time. */
    private Broker startReadOnly(String name) throws IOException {
        readOnly = Broker.start(Settings.of(Map.of(
                "nameserver",
                cluster.nameserverAddress(),
                "shard",
                "s1",
                "name",
                name,
                "dir",
                cluster.directory(name).toString(),
                "read-only",
                "true",
                "store.segment-size",
                "1MiB",
                "listen",
                ANY_PORT,
                "replication.listen",
                ANY_PORT,
                "http.listen",
                ANY_PORT)));
        assertThat(readOnly.ready()).succeedsWithin(Orders.PATIENCE);
        return readOnly;
    }

    private void stopReadOnly() {
        if (readOnly != null) {
            readOnly.close();
            readOnly = null;
        }
    }

    private void replaceByForce(String master, String successor) throws IOException {
        cluster.stopBroker(master);
        force(successor);
    }

    private void force(String successor) throws IOException {
        cluster.startBroker(successor);
        eventually()
                .until(() -> keel.admin().clusterStatus().shards().getFirst().master() == null);
        keel.admin().forceElection("s1", successor);
    }

    private long committed(String group) {
        return keel.admin().describeGroup(group).queues().getFirst().offset();
    }

    private RawClient connect() throws IOException {
        RawClient client = new RawClient(cluster.broker("s1-a").address());
        client.hello(Handshake.hello(""));
        return client;
    }

    private static void copy(Path from, Path to) throws IOException {
        try (Stream<Path> tree = Files.walk(from)) {
            for (Path path : tree.toList()) {
                Files.copy(path, to.resolve(from.relativize(path)));
            }
        }
    }
}

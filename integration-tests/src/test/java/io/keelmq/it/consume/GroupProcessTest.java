package io.keelmq.it.consume;

import static io.keelmq.it.consume.Orders.MOMENT;
import static io.keelmq.it.consume.Orders.PATIENCE;
import static io.keelmq.it.consume.Orders.assertExactly;
import static io.keelmq.it.consume.Orders.eventually;
import static io.keelmq.it.consume.Orders.numbers;
import static io.keelmq.it.consume.Orders.poll;
import static io.keelmq.it.consume.Orders.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Admin;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Groups among real processes, which get real signals. */
class GroupProcessTest {
    private final Queue<ReceivedMessage> handled = new ConcurrentLinkedQueue<>();

    @Test
    @Tag("slow")
    void eachKindOfProcessStopsUnderLoadWithNothingLostOrRepeated(@TempDir Path directory) throws Exception {
        try (ProcessCluster cluster = ProcessCluster.builder()
                .replicas(3)
                .set("min-in-sync", 1)
                .nameservers(2)
                .start()) {
            Orders orders = new Orders(cluster.client(), 8);
            Consumer member =
                    cluster.client().consumer("billing").subscribe(orders.topic).start(handled::add);
            Path printed = directory.resolve("printed");
            Process other = consume(cluster, orders, printed);
            AtomicBoolean stop = new AtomicBoolean();
            Future<?> sending = orders.keepSending(stop);
            eventually().until(() -> Files.size(printed) > 0);

            terminateAProducer(cluster, directory.resolve("said"));
            terminateUnderLoad(cluster.slave("s1"));
            terminateUnderLoad(cluster.master("s1"));
            terminateUnderLoad(cluster.activeNameserver());
            other.destroy();
            assertThat(other.onExit()).succeedsWithin(PATIENCE);
            eventually().until(() -> member.assignment().size() == orders.queues);
            terminateUnderLoad(cluster.zookeepers().getFirst());
            stop.set(true);
            sending.get();

            List<Integer> numbers = new ArrayList<>();
            Files.readAllLines(printed).forEach(line -> numbers.add(Integer.valueOf(line)));
            eventually().until(() -> numbers.size() + handled.size() >= orders.sent());
            numbers.addAll(numbers(handled));
            assertThat(numbers.stream().sorted().toList()).isEqualTo(range(0, orders.sent()));
        }
    }

    @Test
    @Tag("slow")
    void aMemberCutOffFromTheNameserverHasItsStaleCommitRefusedOrFindsItsGroupGone() throws Exception {
        try (ProcessCluster cluster =
                ProcessCluster.builder().replicas(1).proxies().start()) {
            Orders orders = new Orders(cluster.client(), 1).send(10);
            PollingConsumer stale = cluster.client()
                    .consumer("billing")
                    .subscribe(orders.topic)
                    .sessionTimeout(Duration.ofSeconds(2))
                    .startPolling();
            poll(stale, 10);
            Consumer forgotten = cluster.client()
                    .consumer("audit")
                    .subscribe(orders.topic)
                    .sessionTimeout(Duration.ofSeconds(2))
                    .start(handled::add);
            Node nameserver = cluster.activeNameserver();
            cluster.network().isolateFromClients(nameserver);

            // This client goes round the proxy.
            try (KeelClient direct = KeelClient.connect(nameserver.setting("listen"))) {
                PollingConsumer next =
                        direct.consumer("billing").subscribe(orders.topic).startPolling();
                eventually().until(() -> !next.assignment().isEmpty());
                stale.commit();

                assertThat(direct.admin()
                                .describeGroup("billing")
                                .queues()
                                .getFirst()
                                .offset())
                        .isZero();
                assertThat(stale.poll(MOMENT)).isEmpty();
                assertThat(stale.assignment()).isEmpty();

                eventually()
                        .until(() ->
                                direct.admin().describeGroup("audit").members().isEmpty());
                direct.admin().deleteGroup("audit");
            }
            cluster.network().heal();
            assertExactly(poll(stale, 10), 10);
            assertThat(forgotten.stopped())
                    .failsWithin(PATIENCE)
                    .withThrowableThat()
                    .withCauseInstanceOf(UnknownGroupException.class);
            assertThat(forgotten.assignment()).isEmpty();
        }
    }

    @Test
    @Tag("long")
    void aMemberOfAHundredThousandQueuesFitsA256MibHeap(@TempDir Path directory) throws Exception {
        try (ProcessCluster cluster = ProcessCluster.builder()
                .replicas(1)
                .brokerJvm(Jvm.QUICK.withOptions("-Xmx512m"))
                .start()) {
            Orders orders = new Orders(cluster.client(), 100_000).send(300_000, 1_000);
            Path printed = directory.resolve("printed");
            Process member = Jvm.start(Jvm.of("-Xmx256m")
                    .keelmq(List.of(
                            "consume",
                            orders.topic,
                            "--group",
                            "billing",
                            "--from",
                            "earliest",
                            "--until-end",
                            "--nameserver",
                            cluster.nameserverAddresses()))
                    .redirectOutput(printed.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT));

            assertThat(member.waitFor()).isZero();
            try (Stream<String> lines = Files.lines(printed)) {
                assertThat(lines.count()).isEqualTo(300_000);
            }
            assertThat(cluster.client().admin().describeGroup("billing").queues())
                    .allMatch(queue -> queue.offset() == 3);
        }
    }

    private void terminateUnderLoad(Node node) {
        node.terminate();
        int before = handled.size();
        eventually().alias("messages after " + node + " stopped").until(() -> handled.size() > before + 100);
    }

    /** Its input never ends, so it has sends under way when the signal comes. */
    private static void terminateAProducer(ProcessCluster cluster, Path said) throws IOException {
        Admin admin = cluster.client().admin();
        admin.createTopic("lines", 1);
        Process producer = Jvm.start(cluster.command("produce", "lines").redirectError(said.toFile()));
        byte[] lines = "line\n".repeat(1_000).getBytes(UTF_8);
        do {
            producer.getOutputStream().write(lines);
            producer.getOutputStream().flush();
        } while (admin.offsets("lines").getFirst().end() == 0);
        // Unlike Process.destroy, this leaves the input open.
        producer.toHandle().destroy();

        assertThat(producer.onExit()).succeedsWithin(PATIENCE);
        assertThat(producer.exitValue()).isEqualTo(1);
        assertThat(Files.readString(said).replace(",", ""))
                .contains("stopped before the end of the input ("
                        + admin.offsets("lines").getFirst().end() + " message");
    }

    private static Process consume(ProcessCluster cluster, Orders orders, Path printed) {
        return Jvm.start(cluster.command("consume", orders.topic, "--group", "billing")
                .redirectOutput(printed.toFile())
                .redirectError(ProcessBuilder.Redirect.DISCARD));
    }
}

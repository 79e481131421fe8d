package io.keelmq.it.reads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.KeelClient;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.reads.History.Reading;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Mutual TLS on every connection. The brokers have little memory, and are reached through tiny socket buffers. */
@EnabledOnOs(OS.LINUX)
class TlsScenariosTest {
    private static final int KIB = 1024;
    private static final int MIB = 1024 * KIB;
    private static final int HOT_WINDOW = 8 * MIB;

    private static Authority.Issued certificate;
    private static NarrowRelay toFirst;
    private static NarrowRelay toSecond;
    private static ProcessCluster cluster;
    private static KeelClient keel;

    @BeforeAll
    static void start(@TempDir Path folder) throws Exception {
        certificate = new Authority(folder, "authority").server("server");
        toFirst = new NarrowRelay();
        toSecond = new NarrowRelay();
        cluster = ProcessCluster.builder()
                // Its reads would count as the readers'.
                .set("store.scrub-rate", 0)
                .tls(certificate)
                .set("store.hot-window", HOT_WINDOW)
                // Only the optimizing compiler uses the processor's AES instructions.
                .brokerJvm(Jvm.QUICK.withOptions(
                        "-XX:TieredStopAtLevel=4",
                        "-XX:ActiveProcessorCount=1",
                        "-Xmx64m",
                        "-XX:MaxDirectMemorySize=96m"))
                .beforeStart(laidOut -> {
                    putBehind(toFirst, laidOut.brokers().getFirst());
                    putBehind(toSecond, laidOut.brokers().getLast());
                })
                .start();
        keel = cluster.client();
    }

    private static void putBehind(NarrowRelay relay, Node broker) {
        broker.set("advertise", relay.relayTo(broker.setting("listen")));
    }

    @AfterAll
    static void stop() throws IOException {
        try (var _ = toFirst;
                var _ = toSecond;
                var _ = cluster) {}
    }

    @Test
    void mixedSizesReachSlowReadersIntactInBoundedMemory() {
        Node master = cluster.master("s1");
        try (History mixed = new History(keel, "mixed", 3, 0, 100, 40 * KIB, 7, 3 * KIB, MIB, 31 * KIB, 1)) {
            mixed.send(3 * 8 * 5);
            // Between them they are owed more than the broker's memory.
            List<Reading> readers = Stream.generate(() -> mixed.reading(keel.reader()
                            .subscribe(mixed.topic)
                            .replicaPolicy(ReplicaPolicy.MASTER_ONLY)
                            .bufferBytes(MIB)))
                    .limit(8)
                    .toList();
            try {
                readers.forEach(reading -> reading.readTo(1));
                readers.getFirst().readTo(mixed.sent());
                assertThat(readers).allMatch(reading -> reading.missed == 0);
            } finally {
                readers.forEach(Reading::close);
            }
        }
        assertThat(bytesRead(master, "cold")).isPositive();
        assertThat(bytesRead(master, "gather")).isPositive();
        assertThat(bytesRead(master, "sendfile")).isZero();
        assertThat(master.log()).doesNotContain("OutOfMemory", "ERROR");
    }

    @Test
    @Tag("slow")
    void aLaggingReaderIsServedByTheSlaveWhichThenTakesOverAndRefillsTheOldMaster() {
        Node master = cluster.master("s1");
        Node slave = cluster.slave("s1");
        try (History orders = new History(keel, "orders", 4, 64 * KIB).send(200);
                Reading late = orders.reading(keel.reader().subscribe(orders.topic))) {
            late.readTo(orders.sent());
            assertThat(late.bytesFrom(slave.name())).isGreaterThanOrEqualTo(late.bytes - HOT_WINDOW);

            cluster.awaitInSync();
            master.kill();
            late.readTo(orders.send(20).sent());
            assertThat(cluster.master("s1")).isSameAs(slave);
            assertThat(late.missed).isZero();

            master.wipe().start();
            cluster.awaitInSync();
        }
        assertThat(cluster.brokers()).noneMatch(node -> node.log().contains("ERROR"));
    }

    @Test
    void everyPortAnswersInTlsAndWantsACertificate() throws IOException {
        List<String> ports = new ArrayList<>(
                cluster.nodes().stream().map(node -> node.setting("listen")).toList());
        cluster.brokers().forEach(broker -> ports.add(broker.setting("replication.listen")));
        SSLSocketFactory anonymous =
                TlsContext.forClient(certificate.authority()).jdk().getSocketFactory();
        for (Address port : ports.stream().map(Address::parse).toList()) {
            try (SSLSocket socket = (SSLSocket) anonymous.createSocket(port.host(), port.port())) {
                socket.setSoTimeout((int) ProcessCluster.PATIENCE.toMillis());
                socket.startHandshake();
                assertThatThrownBy(() -> socket.getInputStream().read(), "reading from %s", port)
                        .isInstanceOfAny(SSLException.class, SocketException.class);
            }
        }
    }

    private static double bytesRead(Node broker, String path) {
        return broker.metrics().sum("keelmq_read_bytes_total", "path=\"" + path + "\"");
    }
}

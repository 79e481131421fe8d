package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The broker's JVM looks names up in a file of the test's, and nowhere else. */
class HostNameTest {
    @Test
    void aBrokerLooksItsNameserverUpAgainEachTimeItConnects(@TempDir Path dir) throws IOException {
        Path hosts = Files.writeString(dir.resolve("hosts"), "127.0.0.1 localhost\n");
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start()) {
            Address nameserver = Address.parse(cluster.nameserverAddresses());
            Node broker = cluster.addBroker("s1", "s1-a")
                    .jvm(Jvm.QUICK.withOptions("-Djdk.net.hosts.file=" + hosts))
                    .set("nameserver", "nameserver.localhost:" + nameserver.port())
                    .launch();
            patiently().until(() -> broker.log().contains("No link to the nameserver"));

            Files.writeString(hosts, nameserver.host() + " nameserver.localhost\n");

            assertThat(broker.awaitReady().log()).contains("Registered with the nameserver at nameserver.localhost");
        }
    }
}

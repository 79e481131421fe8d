package io.keelmq.it.tls;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Authority.Issued;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.tls.TlsContext;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RenewalTest {
    @TempDir
    Path folder;

    @Test
    @Tag("slow")
    void aRunningClusterMovesToAnotherAuthority() throws Exception {
        Issued first = new Authority(folder, "first").server("server");
        Issued next = new Authority(folder, "next").server("server");
        LocalCluster.Builder plan = LocalCluster.in(folder.resolve("cluster")).set("store.segment-size", "1MiB");
        first.settings().forEach(plan::set);
        try (LocalCluster cluster = plan.start();
                Producer earlier = cluster.client().producer().build()) {
            cluster.client().admin().createTopic("orders", 1);
            assertThat(send(earlier)).isZero();

            Files.writeString(
                    first.authority(), Files.readString(first.authority()) + Files.readString(next.authority()));
            Files.copy(next.certificate(), first.certificate(), REPLACE_EXISTING);
            Files.copy(next.key(), first.key(), REPLACE_EXISTING);

            // This client trusts only the next authority, so the nameserver and the master must both show its
            // certificate.
            await().atMost(ProcessCluster.PATIENCE).ignoreExceptions().untilAsserted(() -> {
                try (KeelClient later = next.client(cluster.nameserverAddress()).connect();
                        Producer producer = later.producer().build()) {
                    assertThat(send(producer)).isPositive();
                }
            });
            String slave = cluster.slave("s1");
            cluster.stopBroker(slave);
            cluster.startBroker(slave);
            cluster.awaitInSync();
            assertThat(send(earlier)).isGreaterThan(1);
        }
    }

    @Test
    void aFileThatIsHalfWrittenIsRefused() throws Exception {
        String whole = Files.readString(new Authority(folder, "ours").file());
        Path half = Files.writeString(folder.resolve("half.pem"), whole + whole.substring(0, whole.length() / 2));

        assertThatThrownBy(() -> TlsContext.forClient(half)).hasMessageContaining("in the middle of a block");
    }

    private static long send(Producer producer) {
        return producer.send(Message.to("orders").body("hello").build()).join().offset();
    }
}

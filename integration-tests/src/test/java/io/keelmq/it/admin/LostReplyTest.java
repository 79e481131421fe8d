package io.keelmq.it.admin;

import static io.keelmq.it.cluster.ProcessCluster.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** ZooKeeper makes a change, but neither the nameserver nor its caller hears so. */
class LostReplyTest {
    @Test
    @Tag("slow")
    void aDeletionThatIsRetriedSucceeds() {
        try (ProcessCluster cluster =
                ProcessCluster.builder().replicas(1).proxies().start()) {
            Admin admin = cluster.client().admin();
            admin.createTopic("orders", 1);
            var billing =
                    cluster.client().consumer("billing").subscribe("orders").start(_ -> {});
            await().atMost(PATIENCE).until(() -> !admin.listGroups().isEmpty());
            billing.close();
            await().atMost(PATIENCE).until(() -> admin.listGroups().getFirst().members() == 0);

            loseReply(cluster, () -> admin.deleteGroup("billing"));
            loseReply(cluster, () -> admin.deleteTopic("orders"));

            assertThatThrownBy(() -> admin.deleteGroup("billing")).isInstanceOf(UnknownGroupException.class);
            assertThatThrownBy(() -> admin.deleteTopic("orders")).isInstanceOf(UnknownTopicException.class);
        }
    }

    private static void loseReply(ProcessCluster cluster, Runnable change) {
        Node nameserver = cluster.nameservers().getFirst();
        cluster.network().block(cluster.zookeepers().getFirst(), nameserver);
        CompletableFuture<Void> done = CompletableFuture.runAsync(change, Thread::startVirtualThread);
        await().atMost(PATIENCE).during(Duration.ofMillis(500)).until(() -> !done.isDone());
        cluster.network().disconnect(nameserver);
        cluster.network().heal();

        assertThat(done).succeedsWithin(PATIENCE);
    }
}

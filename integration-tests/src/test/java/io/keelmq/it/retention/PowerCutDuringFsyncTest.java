package io.keelmq.it.retention;

import static io.keelmq.it.retention.Topics.patiently;
import static io.keelmq.it.retention.Topics.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Retention;
import io.keelmq.it.cluster.ProcessCluster;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The disk of a {@link MortalBroker} must end in a state that a real one can be in, also if an fsync is under way. */
@Tag("slow")
class PowerCutDuringFsyncTest {

    @TempDir
    Path directory;

    @Test
    void leavesNoHole() throws Exception {
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start();
                MortalBroker broker = new MortalBroker(
                        "a",
                        directory,
                        Map.of(
                                "nameserver",
                                cluster.nameserverAddresses(),
                                "shard",
                                "s1",
                                "store.segment-size",
                                "1MiB"),
                        (_, _) -> {})) {
            broker.start();
            patiently().until(broker::isReady);
            try (Topics topics = new Topics(cluster.client())) {
                topics.admin.createTopic("kept", 1, Retention.forever());
                topics.send("kept", 10);
                CompletableFuture<Void> begun = new CompletableFuture<>();
                CompletableFuture<Void> ended = new CompletableFuture<>();
                broker.duringSync = () -> {
                    begun.complete(null);
                    ended.join();
                };
                FutureTask<Void> powerCut = new FutureTask<>(() -> {
                    broker.bury(true, new Random(1));
                    return null;
                });
                try {
                    var _ = topics.producer.send(topics.next("kept").build());
                    patiently().until(begun::isDone);
                    broker.die();
                    Thread burying = Thread.ofPlatform().start(powerCut);
                    patiently().until(() -> burying.getState() != Thread.State.RUNNABLE);
                } finally {
                    ended.complete(null);
                }
                powerCut.get();

                broker.start();
                topics.producer.flush();
                topics.send("kept", 1);

                assertThat(topics.read("kept")).isEqualTo(words("kept", 0, 12));
                assertThat(topics.gaps).isEmpty();
                assertThat(directory.resolve("set-aside")).doesNotExist();
            }
        }
    }
}

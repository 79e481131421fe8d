package io.keelmq.it.retention;

import static io.keelmq.it.retention.Topics.patiently;
import static io.keelmq.it.retention.Topics.words;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Message;
import io.keelmq.client.Retention;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * Stops a broker, or both, at every step of building, copying, merging, compacting, uploading and deleting a file, or at the
 * log's next fsyncs, and compares the cluster with a model. {@code -Drounds} repeats it, and {@code -Dseed} the draw.
 */
@Tag("slow")
@NeedsTools("weed")
class ArchiveCrashTest {
    private static final List<String> STEPS = Stream.concat(
                    Stream.of("archiveLog", "copyPart", "merge", "compact")
                            .flatMap(job -> Stream.of(" sync batches", " publish batches", " publish index")
                                    .map(step -> job + step)),
                    Stream.of(
                            "remove batches",
                            "remove index",
                            "before PUT",
                            "after PUT",
                            "before DELETE",
                            "after DELETE"))
            .toList();

    private final long seed = Long.getLong("seed", System.nanoTime());
    private final Random random = new Random(seed);
    private final List<MortalBroker> brokers = new ArrayList<>();

    // The model.
    private final Map<String, String> table = new HashMap<>();
    private long expiredTo;
    private int doomed;

    private String awaitedStep = "";
    private int logSyncsLeft;
    private MortalBroker victim;
    private boolean takesBoth;
    private volatile String master = "";

    @TempDir
    Path directory;

    @Test
    @Timeout(value = 2, unit = TimeUnit.HOURS)
    void nothingLiveIsLostNothingDeletedReturnsAndEveryObjectIsKnown() throws IOException {
        System.out.println("seed " + seed);
        try (var _ = ObjectServer.lendCredentials();
                ObjectServer bucket = new ObjectServer();
                ProcessCluster cluster = ProcessCluster.builder().shards(0).start()) {
            Map<String, String> settings = new HashMap<>(bucket.settings());
            settings.putAll(Map.of(
                    "nameserver",
                    cluster.nameserverAddresses(),
                    "shard",
                    "s1",
                    "store.segment-size",
                    "1MiB",
                    "store.retention-age",
                    "1s",
                    "archive.upload-after",
                    "1s",
                    "archive.delete-after",
                    "1s"));
            bucket.proxy.observer = step -> brokers.stream()
                    .filter(broker -> broker.name.equals(master))
                    .forEach(broker -> onStep(broker, step));
            try {
                for (String name : List.of("a", "b")) {
                    brokers.add(new MortalBroker(name, directory.resolve(name), settings, this::onStep));
                    brokers.getLast().start();
                }
                awaitInSync(cluster);
                try (Topics topics = new Topics(cluster.client())) {
                    run(cluster, topics, bucket);
                }
            } finally {
                brokers.forEach(MortalBroker::close);
            }
        }
    }

    private void run(ProcessCluster cluster, Topics topics, ObjectServer bucket) throws IOException {
        topics.admin.createTopic("kept", 1, Retention.forever());
        topics.admin.createTopic("table", 4, Retention.DEFAULT.withCompaction());
        topics.admin.createTopic("brief", 1);
        topics.admin.createTopic("doomed-0", 1, Retention.forever());
        for (int round = Integer.getInteger("rounds", 1); round > 0; round--) {
            for (String step : STEPS) {
                crashAt(step, topics);
                awaitInSync(cluster);
                topics.producer.flush();
                check(topics);
            }
        }
        topics.admin.purgeShard("s1");
        check(topics);
        MortalBroker leader = brokers.stream()
                .filter(broker -> broker.name.equals(master))
                .findFirst()
                .orElseThrow();
        assertThat(leader.metric("keelmq.bucket.unknown.objects")).isZero();
        for (String deleted : List.of("<doomed-0#", "<doomed-" + (doomed - 1) + "#")) {
            assertThat(bucket.keysWith(deleted)).isEmpty();
            for (MortalBroker broker : brokers) {
                for (String folder : List.of("commitlog", "archive")) {
                    patiently()
                            .untilAsserted(() -> assertThat(Topics.filesWith(broker.directory.resolve(folder), deleted))
                                    .isEmpty());
                }
            }
        }
    }

    private void crashAt(String step, Topics topics) throws IOException {
        topics.admin.createTopic("doomed-" + (doomed + 1), 1, Retention.forever());
        topics.admin.deleteTopic("doomed-" + doomed++);
        boolean powerCut = random.nextBoolean();
        arm(step);
        patiently().alias(step).pollInterval(Duration.ofMillis(50)).until(() -> {
            sendSome(topics);
            return brokers.stream().anyMatch(MortalBroker::isDead);
        });
        List<MortalBroker> dead = deadBrokers();
        System.out.println(Instant.now() + " " + step + (powerCut ? ": power cut of " : ": kill of ")
                + dead.stream().map(broker -> broker.name).toList());
        for (MortalBroker broker : dead) {
            broker.bury(powerCut, random);
        }
        if (dead.size() == 1 && random.nextBoolean()) {
            // The survivor goes on alone for a while.
            topics.producer.flush();
            check(topics);
        }
        for (MortalBroker broker : dead) {
            broker.start();
        }
    }

    private synchronized void arm(String step) {
        awaitedStep = step;
        victim = null;
        logSyncsLeft = random.nextInt(3);
        takesBoth = random.nextInt(3) == 0;
    }

    private synchronized List<MortalBroker> deadBrokers() {
        return brokers.stream().filter(MortalBroker::isDead).toList();
    }

    private synchronized void onStep(MortalBroker broker, String step) {
        if (step.equals(awaitedStep)) {
            awaitedStep = "";
            victim = broker;
        } else if (broker.equals(victim) && step.equals("log")) {
            logSyncsLeft--;
        }
        if (victim != null && logSyncsLeft == 0) {
            (takesBoth ? brokers : List.of(victim)).forEach(MortalBroker::die);
            victim = null;
        }
    }

    /** Every send is retried until it is stored, so the model can count on it. */
    private void sendSome(Topics topics) {
        for (String topic : List.of("kept", "brief", "doomed-" + doomed)) {
            var _ = topics.producer.send(topics.next(topic).build());
        }
        for (int i = 0; i < 4; i++) {
            String key = "key-" + random.nextInt(40);
            boolean deletes = random.nextInt(5) == 0;
            table.compute(key, (_, _) -> deletes ? null : Topics.word("table", topics.sent("table")));
            var _ = topics.producer.send((deletes ? Message.to("table") : topics.next("table"))
                    .key(key)
                    .build());
        }
    }

    private void check(Topics topics) {
        assertThat(topics.read("kept")).as("seed %d", seed).isEqualTo(words("kept", 0, topics.sent("kept")));
        assertThat(topics.table("table")).as("seed %d", seed).isEqualTo(table);
        assertThat(topics.gaps).as("seed %d", seed).isEmpty();
        long earliest = patiently().until(() -> topics.earliest("brief"), _ -> true);
        assertThat(earliest).as("seed %d", seed).isGreaterThanOrEqualTo(expiredTo);
        expiredTo = earliest;
    }

    private void awaitInSync(ProcessCluster cluster) {
        patiently().until(() -> {
            ClusterStatus.Shard shard = cluster.status("s1");
            master = Objects.toString(shard.master(), "");
            return brokers.stream().allMatch(MortalBroker::isReady)
                    && !master.isEmpty()
                    && shard.inSync().size() == 2;
        });
    }
}

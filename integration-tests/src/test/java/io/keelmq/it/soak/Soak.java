package io.keelmq.it.soak;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.keelmq.client.ClusterStatus;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.faults.Bodies;
import io.keelmq.it.faults.History;
import io.keelmq.it.faults.HistoryChecker;
import io.keelmq.it.faults.KafkaWorkload;
import io.keelmq.it.faults.Nemesis;
import io.keelmq.it.faults.Transfers;
import io.keelmq.it.faults.Workload;
import io.keelmq.it.retention.ObjectServer;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * Mixed load and faults in rounds of about a minute, after each of which the history is checked and every process
 * is measured.
 *
 * <p>A process that is killed forgets its leaks, so ZooKeeper, one nameserver and one broker of each shard are
 * spared that. All but ZooKeeper give up the lead in every round and take it back, so they are always measured in the same role.
 */
@Command(name = "soak", mixinStandardHelpOptions = true, showDefaultValues = true)
final class Soak implements Callable<Integer> {
    private static final List<String> LASTING_BROKERS = List.of("s1-a", "s2-a");
    private static final List<String> OTHER_BROKERS = List.of("s1-b", "s2-b");
    private static final String NAMESERVER = "ns1";
    private static final String OTHER_NAMESERVER = "ns2";
    private static final String ZOOKEEPER = "zk1";
    private static final Duration CALM = Duration.ofSeconds(10);
    private static final Duration STORM = Duration.ofSeconds(20);
    private static final int KAFKA_RATE = 150;
    /** What the other loads write, in messages of the mean size a second. */
    private static final int OTHER_RATE = 50;

    private static final long MIB = 1 << 20;
    private static final int MOST_REPORTED = 20;

    @Parameters(index = "0", arity = "0..1", paramLabel = "MINUTES", description = "How long to begin new rounds.")
    int minutes = 30;

    @Parameters(index = "1", arity = "0..1", paramLabel = "RATE", description = "Checked messages a second.")
    int rate = 400;

    @Option(names = "--queues", description = "Of the checked topic.")
    int queues = 4_000;

    @Option(names = "--retained-seconds", description = "Roughly how much log is kept; it must be well over a round.")
    int retainedSeconds = 200;

    @Option(names = "--seed", description = "Repeats the draw of faults.")
    long seed = System.nanoTime();

    private final List<String> problems = new ArrayList<>();
    private long checkedMessages;
    private long kafkaMessages;
    private long orders;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Soak()).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        if (minutes < 1 || rate < 1) {
            System.err.printf("MINUTES and RATE must be at least 1, not %d and %d%n", minutes, rate);
            return CommandLine.ExitCode.USAGE;
        }
        System.err.println("seed " + seed);
        try (ObjectServer bucket = new ObjectServer();
                ProcessCluster cluster = startCluster(bucket);
                Prices prices = new Prices(cluster.client());
                Reminders reminders = new Reminders(cluster.client())) {
            Upkeep upkeep = new Upkeep(cluster, LASTING_BROKERS);
            upkeep.moveAllToTheBucket();
            try (Workload workload = new Workload(cluster.client(), queues, rate, Duration.ofMillis(150));
                    Churn churn = new Churn(cluster, workload, queues)) {
                Resources resources = new Resources(cluster.logs());
                int rounds = runRounds(cluster, workload, churn, List.of(prices, reminders), upkeep, resources);
                summarize(cluster, workload, prices, rounds);
                List.of(churn, prices, reminders, upkeep).forEach(System.out::println);
                List<String> judged = new ArrayList<>(LASTING_BROKERS);
                judged.addAll(List.of(NAMESERVER, ZOOKEEPER, Resources.CLIENT));
                problems.addAll(resources.judge(judged, System.out));
            }
            System.out.println("Logs, samples and class histograms are in " + cluster.logs());
        }
        problems.stream().limit(MOST_REPORTED).forEach(System.out::println);
        System.out.println(problems.isEmpty() ? "PASSED" : "FAILED, with " + problems.size() + " problems");
        return problems.isEmpty() ? 0 : 1;
    }

    private ProcessCluster startCluster(ObjectServer bucket) {
        Jvm jvm = ObjectServer.withCredentials(Resources.measurable("256m"));
        ProcessCluster.Builder builder = ProcessCluster.builder()
                .shards(LASTING_BROKERS.size())
                .nameservers(2)
                .proxies()
                .kafka()
                .set("store.segment-size", "4MiB")
                .set("store.hot-window", "4MiB")
                .set("store.retention-size", retainedBytes() / MIB + "MiB")
                .set("store.scrub-rate", "1MiB")
                .set("archive.delete-after", "1m")
                .beforeStart(cluster -> cluster.nodes().forEach(node -> node.jvm(jvm)));
        bucket.settings().forEach(builder::set);
        return builder.start();
    }

    /** In each shard. */
    private long retainedBytes() {
        return (long) retainedSeconds * (rate + KAFKA_RATE + OTHER_RATE) * Bodies.MEAN_BYTES / LASTING_BROKERS.size();
    }

    private int runRounds(
            ProcessCluster cluster,
            Workload workload,
            Churn churn,
            List<Load> loads,
            Upkeep upkeep,
            Resources resources)
            throws Exception {
        SplittableRandom seeds = new SplittableRandom(seed);
        long end = System.nanoTime() + Duration.ofMinutes(minutes).toNanos();
        int rounds = 0;
        while (end - System.nanoTime() > 0 && problems.isEmpty()) {
            try {
                runRound(cluster, workload, churn, loads, seeds);
                upkeep.check();
            } catch (AssertionError | ExecutionException | RuntimeException e) {
                e.printStackTrace();
                problems.add("round " + (rounds + 1) + " failed: " + e);
                break;
            }
            resources.sample(++rounds, cluster.nodes());
            System.err.printf("%s round %d: %,d messages checked%n", Instant.now(), rounds, checkedMessages);
        }
        return rounds;
    }

    /** Kafka's workload and the transfers remember all that they did, so each round has its own, on new topics. */
    private void runRound(
            ProcessCluster cluster, Workload workload, Churn churn, List<Load> loads, SplittableRandom seeds)
            throws Exception {
        Set<Node> spared = Stream.concat(LASTING_BROKERS.stream(), Stream.of(NAMESERVER, ZOOKEEPER))
                .map(cluster::node)
                .collect(toSet());
        try (KafkaWorkload kafka = new KafkaWorkload(cluster.kafkaAddresses(), 4, KAFKA_RATE, cluster.logs());
                Transfers transfers = new Transfers(cluster, seeds.nextLong())) {
            Everyone everyone = new Everyone(List.of(workload, kafka, transfers));
            workload.resume();
            churn.resume();
            loads.forEach(Load::resume);
            everyone.awaitProgress();
            transfers.abandonTransactions();
            Thread.sleep(CALM);
            lead(cluster, OTHER_BROKERS, OTHER_NAMESERVER);
            new Nemesis(cluster, everyone, spared, seeds.nextLong()).inflictFor(STORM);
            lead(cluster, LASTING_BROKERS, NAMESERVER);
            everyone.awaitProgress();

            // The heavy writers stop first, lest a slow check let retention overtake this round.
            problems.addAll(churn.pause());
            checkedMessages += check("the SDK", workload.pause());
            kafkaMessages += check("Kafka's clients", kafka.finish());
            problems.addAll(transfers.finish());
            orders += transfers.orders();
        }
        List.of(KafkaWorkload.TOPIC, Transfers.ORDERS, Transfers.LEDGER)
                .forEach(cluster.client().admin()::deleteTopic);
        for (Load load : loads) {
            problems.addAll(load.pause());
        }
    }

    /** Makes these brokers the masters by handovers, and this nameserver the active one by cutting the other off. */
    private static void lead(ProcessCluster cluster, List<String> brokers, String nameserver) {
        for (String broker : brokers) {
            String shard = cluster.node(broker).shard();
            until(broker + " is the master", () -> {
                cluster.awaitInSync();
                return broker.equals(cluster.status(shard).master())
                        || broker.equals(
                                cluster.client().admin().handOver(shard, broker).master());
            });
        }
        Node rival = cluster.node(nameserver.equals(NAMESERVER) ? OTHER_NAMESERVER : NAMESERVER);
        cluster.network().isolateFromServers(rival);
        until(nameserver + " is active", () -> cluster.activeNameserver().name().equals(nameserver));
        cluster.network().heal(rival);
        cluster.awaitInSync();
    }

    private static void until(String goal, Callable<Boolean> reached) {
        Load.patiently(goal).until(reached);
    }

    /** Returns how many messages that were. */
    private int check(String clients, History history) {
        HistoryChecker.check(history)
                .forEach(violation -> problems.add(clients + ", " + violation.kind() + ": " + violation.detail()));
        history.failures().forEach(failure -> problems.add("a send of " + clients + " failed: " + failure));
        return history.messages();
    }

    private void summarize(ProcessCluster cluster, Workload workload, Prices prices, int rounds) {
        long fromSlaves = OTHER_BROKERS.stream().mapToLong(workload::rereadFrom).sum();
        System.out.printf(
                "%d rounds, %,d messages checked on %,d queues, %,d of them replayed from slaves%n",
                rounds, checkedMessages, queues, fromSlaves);
        System.out.printf(
                "%,d messages of Kafka's clients; %,d orders booked in transactions%n", kafkaMessages, orders);
        boolean mostHasLeftTheLogs = true;
        for (ClusterStatus.Shard shard :
                cluster.client().admin().clusterStatus().shards()) {
            ClusterStatus.Broker broker = shard.brokers().getFirst();
            long keptBytes = broker.logEnd() - broker.logStart();
            System.out.printf(
                    "%s: %d epochs, %,d MiB of log written, %,d MiB kept%n",
                    shard.name(), shard.epoch(), broker.logEnd() / MIB, keptBytes / MIB);
            if (keptBytes > 2 * retainedBytes()) {
                problems.add("retention fell behind: the limit is " + retainedBytes() / MIB + " MiB");
            }
            mostHasLeftTheLogs &= keptBytes < broker.logEnd() / 4;
        }
        if (mostHasLeftTheLogs && !prices.isMostlyCompacted()) {
            problems.add("compaction fell behind: " + prices);
        }
        if (fromSlaves == 0 && checkedMessages * Bodies.MEAN_BYTES > 24 * MIB * rounds) {
            problems.add("no replay went to a slave, though a round is far larger than the hot window");
        }
    }

    private record Everyone(List<Nemesis.Clients> all) implements Nemesis.Clients {
        @Override
        public void awaitProgress() {
            all.forEach(Nemesis.Clients::awaitProgress);
        }

        @Override
        public String progress() {
            return all.stream().map(Nemesis.Clients::progress).collect(joining("; "));
        }
    }
}

package io.keelmq.it.compare.servers;

import io.keelmq.it.compare.load.Workload;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** ZooKeeper, a nameserver and the brokers, each by the launcher. */
public final class KeelServers extends Servers {
    private static final String ZOOKEEPER = "127.0.0.1:22181";

    public KeelServers(Site site) {
        super("keelmq", site);
    }

    @Override
    public boolean suit(Workload started, Workload next) {
        return super.suit(started, next) && heap(started).equals(heap(next));
    }

    @Override
    public void start(Workload workload) throws IOException, InterruptedException {
        run("zookeeper", "", keelmq("zookeeper", "--listen", ZOOKEEPER, "--dir", directory("zookeeper")));
        // The longest session there is. If the nameserver is stopped for longer, it elects itself again.
        String session = "--set=zookeeper.session-timeout=60s";
        run("nameserver", "", keelmq("nameserver", "--listen", address(), "--zookeeper", ZOOKEEPER, session));
        for (int i = 1; i <= workload.replicas(); i++) {
            String name = "broker" + i;
            List<String> command = keelmq(
                    "broker",
                    "--nameserver=" + address(),
                    "--shard=s1",
                    "--name=" + name,
                    "--dir=" + directory(name),
                    "--listen=127.0.0.1:" + (20901 + 10 * i),
                    "--min-in-sync=" + workload.replicas(),
                    "--set=store.retention-size=4GiB");
            if (workload.kafkaClient()) {
                command.add("--kafka-listen=" + kafkaAddress(i));
                if (workload.huge()) {
                    command.addAll(0, List.of("prlimit", "--nofile=1024"));
                }
            }
            run(name, heap(workload) + " " + String.join(" ", site.brokerOptions()), command);
        }
    }

    /** Kafka's client gets the very jars and options that it has against Kafka. */
    @Override
    public Child startLoadProcess(Workload workload) throws IOException {
        return workload.kafkaClient()
                ? startLoadProcess(
                        "kafka-client-on-keelmq", kafkaAddress(1), KafkaServers.LOGGING, peerClientClassPath("kafka"))
                : super.startLoadProcess(workload);
    }

    @Override
    String address() {
        return "127.0.0.1:29876";
    }

    @Override
    List<String> libraryOptions() {
        return List.of("-Dlogback.configurationFile=warnings.logback.xml");
    }

    @Override
    String clientClassPath() {
        return System.getProperty("java.class.path");
    }

    private static String heap(Workload workload) {
        return workload.queues() > 100_000 ? "-Xmx1g" : "-Xmx512m";
    }

    private static String kafkaAddress(int broker) {
        return "127.0.0.1:" + (19090 + broker);
    }

    private List<String> keelmq(String... arguments) {
        List<String> command = new ArrayList<>(List.of(arguments));
        command.addFirst(site.checkout().resolve("bin/keelmq").toString());
        return command;
    }

    private void run(String name, String javaOptions, List<String> command) throws IOException, InterruptedException {
        launch(name, command, Map.of("KEELMQ_JAVA_OPTS", javaOptions, "JAVA_HOME", System.getProperty("java.home")))
                .awaitLine("KeelMQ ready");
    }

    private String directory(String name) {
        return site.data().resolve(name).toString();
    }
}

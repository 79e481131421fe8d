package io.keelmq.it.container;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.ProcessCluster;
import java.util.List;
import org.testcontainers.containers.GenericContainer;
import org.testcontainers.containers.Network;
import org.testcontainers.containers.output.OutputFrame.OutputType;
import org.testcontainers.containers.startupcheck.OneShotStartupCheckStrategy;

/** A client in a container of its own, from where the host's addresses lead nowhere. */
final class NetworkClient {
    private NetworkClient() {}

    /** Runs {@link KafkaApplication} against a pair of brokers, and fails if it does. */
    static void runKafkaApplication(Network network, String bootstrapServers, String topic) {
        ProcessBuilder docker = new ProcessBuilder("docker", "run", "--rm", "--network=" + network.getId());
        docker.command().addAll(List.of(Image.kafkaApplication(bootstrapServers, topic, "2")));
        CommandResult.run(docker, new byte[0]).succeeded();
    }

    /** All the {@link Numbers} in a topic. */
    static List<Integer> read(Network network, String nameserver, String topic) {
        try (GenericContainer<?> client = new GenericContainer<>(Image.name())) {
            client.withNetwork(network)
                    .withCommand("consume", topic, "--from=earliest", "--until-end", "--nameserver=" + nameserver)
                    .withStartupCheckStrategy(new OneShotStartupCheckStrategy().withTimeout(ProcessCluster.PATIENCE))
                    .start();
            return client.getLogs(OutputType.STDOUT)
                    .lines()
                    .map(line -> Integer.valueOf(line.strip()))
                    .toList();
        }
    }
}

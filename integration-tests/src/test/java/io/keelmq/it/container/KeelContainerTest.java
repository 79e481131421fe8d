package io.keelmq.it.container;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.testcontainers.KeelContainer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.testcontainers.containers.Network;
import org.testcontainers.lifecycle.Startables;

@ContainerTest
class KeelContainerTest {
    private static Network network;
    private static KeelContainer alone;
    private static KeelContainer networked;

    @BeforeAll
    @Timeout(600)
    static void startTwoAtOnce() {
        network = Network.newNetwork();
        alone = new KeelContainer(Image.name());
        networked = new KeelContainer(Image.name()).withNetwork(network);
        Startables.deepStart(alone, networked).join();
    }

    @AfterAll
    static void stop() {
        try (var _ = network;
                var _ = alone;
                var _ = networked) {
            // Closes those that were made.
        }
    }

    @Test
    void twoContainersKeepTopicsOfOneNameApart() {
        try (Numbers few = new Numbers(alone.nameserverAddress(), "orders");
                Numbers many = new Numbers(networked.nameserverAddress(), "orders")) {
            few.send(10);
            many.send(100);

            assertThat(few.readAll(few.reader())).hasSize(11);
            assertThat(many.readAll(many.reader())).hasSize(101);
        }
    }

    @Test
    void aClientInTheNetworkReadsWhatOneOnTheHostSent() {
        try (Numbers numbers = new Numbers(networked.nameserverAddress(), "shared")) {
            numbers.send(5);

            assertThat(NetworkClient.read(network, networked.networkAddress(), "shared"))
                    .isEqualTo(numbers.all());
        }
    }

    @Test
    void kafkaClientsWorkFromTheHostAndInTheNetwork() throws Exception {
        KafkaApplication.run(alone.kafkaBootstrapServers(), "kafka-outside", 2);
        KafkaApplication.run(networked.kafkaBootstrapServers(), "kafka-outside", 2);
        NetworkClient.runKafkaApplication(network, networked.kafkaNetworkBootstrapServers(), "kafka-inside");
    }

    @Test
    void aRestartKeepsTheDataAndTheClientsAddress() {
        try (Numbers numbers = new Numbers(alone.nameserverAddress(), "kept")) {
            numbers.send(100);

            alone.restart();

            numbers.send(100);
            assertThat(numbers.readAll(numbers.reader())).hasSize(201);
        }
    }

    @Test
    void aBadSettingFailsTheStartWithTheServersOwnWords() {
        try (KeelContainer misspelt = new KeelContainer(Image.name()).withSetting("store.hot-windo", "1MiB")) {
            assertThatThrownBy(misspelt::start).hasStackTraceContaining("did you mean 'store.hot-window'");
        }
        try (KeelContainer moved = new KeelContainer(Image.name()).withSetting("listen", "0.0.0.0:7000")) {
            assertThatThrownBy(moved::start).hasMessageContaining("'listen' is set by the container");
        }
    }
}

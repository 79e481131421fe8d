package io.keelmq.it.deploy;

import static io.keelmq.it.deploy.Orders.awaitPairs;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.container.ContainerTest;
import io.keelmq.it.container.Image;
import io.keelmq.it.container.KafkaApplication;
import io.keelmq.it.tools.NeedsTools;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@ContainerTest
@NeedsTools({"docker", "docker-compose"})
@Timeout(value = 10, unit = TimeUnit.MINUTES)
class ComposeTest {
    private final Map<String, String> variables = new HashMap<>();
    private final String project = "test-" + UUID.randomUUID();
    private Program compose;

    @AfterEach
    void down() {
        if (compose != null) {
            System.out.println(compose.attempt("logs").out());
            compose.run("down", "--volumes", "--timeout", "0");
        }
    }

    @Test
    void theSmallClusterOutlivesItsMasterAndKeepsItsData() throws Exception {
        Program onHost = up("compose.yaml", "NAMESERVER");
        Program inNetwork = compose.with("exec", "-T", "nameserver", "keelmq");
        Orders orders = useFromBothSides(onHost, inNetwork, 1);
        useKafkaFromBothSides(2);
        URI console = URI.create("http://127.0.0.1:" + variables.get("CONSOLE_PORT") + "/");
        Orders.patiently().ignoreExceptions().untilAsserted(() -> {
            try (InputStream overview = console.toURL().openStream()) {
                assertThat(overview).asString(StandardCharsets.UTF_8).contains("broker-a1", "broker-a2");
            }
        });
        killAndRestart(awaitPairs(onHost, 1), orders, onHost, inNetwork);
        awaitPairs(onHost, 1);

        compose.run("down");
        compose.run("up", "--wait");

        orders.send(onHost);
        orders.readAll(onHost, "master");
    }

    @Test
    void theHighlyAvailableClusterOutlivesOneOfEachServerAtOnce() throws Exception {
        Program onHost = up("compose.ha.yaml", "NAMESERVER_1", "NAMESERVER_2");
        Program inNetwork = compose.with("exec", "-T", "zookeeper-1", "keelmq");
        Orders orders = useFromBothSides(onHost, inNetwork, 2);
        useKafkaFromBothSides(4);
        String active = inNetwork
                .run("cluster", "status", "--json")
                .json()
                .get("activeNameserver")
                .asText();
        List<String> masters = awaitPairs(onHost, 2);

        List<String> victims = List.of(masters.get(0), masters.get(1), active.replace(":9876", ""), "zookeeper-3");
        killAndRestart(victims, orders, onHost, inNetwork);

        assertThat(awaitPairs(onHost, 2)).doesNotContainAnyElementsOf(masters);
    }

    /** Returns the command for a client on the host. */
    private Program up(String file, String... nameservers) {
        variables.put("KEELMQ_IMAGE", Image.name());
        for (String broker : List.of("BROKER_A1", "BROKER_A2", "BROKER_B1", "BROKER_B2")) {
            publish(broker);
            publish(broker + "_KAFKA");
        }
        publish("CONSOLE");
        String addresses = List.of(nameservers).stream().map(this::publish).collect(Collectors.joining(","));
        String path = Program.CHECKOUT.resolve("deploy/compose").resolve(file).toString();
        compose = Program.of("docker-compose", "--file", path, "--project-name", project)
                .withVariables(variables);
        compose.run("up", "--wait");
        return new Program(Jvm.QUICK.keelmq(List.of()).command(), Map.of("KEELMQ_NAMESERVER", addresses));
    }

    private String publish(String service) {
        int port = Ports.free();
        variables.put(service + "_PORT", Integer.toString(port));
        return "127.0.0.1:" + port;
    }

    private static Orders useFromBothSides(Program onHost, Program inNetwork, int shards) {
        List<String> masters = awaitPairs(onHost, shards);
        Orders orders = new Orders(onHost);
        for (Program keelmq : List.of(onHost, inNetwork)) {
            orders.send(keelmq);
            assertThat(orders.readAll(keelmq, "master")).containsExactlyInAnyOrderElementsOf(masters);
            assertThat(orders.readAll(keelmq, "slave")).hasSize(shards).doesNotContainAnyElementsOf(masters);
        }
        return orders;
    }

    private void useKafkaFromBothSides(int brokers) throws Exception {
        KafkaApplication.run("127.0.0.1:" + variables.get("BROKER_A1_KAFKA_PORT"), "kafka-outside", brokers);
        Program.DOCKER
                .with("run", "--rm", "--network=" + project + "_default")
                .run(Image.kafkaApplication("broker-a1:9092", "kafka-inside", Integer.toString(brokers)));
    }

    private void killAndRestart(List<String> services, Orders orders, Program onHost, Program inNetwork) {
        compose.with("kill").run(services.toArray(String[]::new));

        for (Program keelmq : List.of(onHost, inNetwork)) {
            orders.send(keelmq);
            assertThat(orders.readAll(keelmq, "master")).doesNotContainAnyElementsOf(services);
        }
        compose.run("up", "--wait");
    }
}

package io.keelmq.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.container.Image;
import io.keelmq.it.tools.NeedsTools;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The starter's test applications, on Java 17 with the SDK's own jar and each version of Boot, against a real cluster. */
@Tag("slow")
@NeedsTools("java-17")
@ExtendWith(Image.Packaged.class)
class SpringStarterTest {
    private static final String SAYS = "shop: ";
    private static final String OPTIONAL_JARS =
            ".*(actuator|health|jackson|micrometer-(core|tracing|jakarta|metrics)|boot-micrometer|telemetry).*";

    @TempDir
    Path directory;

    private final int port = Ports.free();
    private Process application;

    @AfterEach
    void end() {
        if (application != null) {
            application.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"boot3", "boot4"})
    @Timeout(400)
    void anApplicationStartsBeforeItsClusterTracesAndStopsGracefully(String boot) throws Exception {
        List<String> jars = List.of(Files.readString(Path.of("spring", boot, "target/classpath.txt"))
                .strip()
                .split(File.pathSeparator));
        launch(jars.stream(), "shop.Shop", "--shop.topic=orders", "--management.tracing.sampling.probability=1");
        awaitLines(2);
        try (LocalCluster cluster = LocalCluster.in(directory.resolve("cluster"))
                .replicas(1)
                .port(port)
                .set("store.segment-size", "8MiB")
                .start()) {
            Admin admin = cluster.client().admin();
            admin.createTopics(Map.of("orders", 1, "invoices", 1));
            awaitLines(5);
            assertThat(application.waitFor(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                    .isTrue();

            assertThat(said())
                    .containsExactly(
                            "a send throws UnavailableException",
                            "started, and is DOWN",
                            "INTERNAL checkout (PRODUCER send orders (CONSUMER process orders failed)"
                                    + " (CONSUMER process orders (PRODUCER send invoices (CONSUMER process invoices))))",
                            "counts sends: true",
                            "stopped");
            assertThat(admin.deadLetters("billing", 10))
                    .singleElement()
                    .satisfies(letter -> assertThat(letter.error()).contains("is not a shop.Shop$Order"));
            assertThat(admin.describeGroup("billing").queues())
                    .isNotEmpty()
                    .allMatch(queue -> queue.lagMessages() == 0);

            launch(
                    jars.stream()
                            .filter(jar ->
                                    !Path.of(jar).getFileName().toString().matches(OPTIONAL_JARS)),
                    "bare.Printer",
                    "--spring.main.lazy-initialization=true");
            awaitLines(2);
            assertThat(said()).containsExactly("o-17 costs 250", "last costs 1");
            application.destroy();
            assertThat(application.waitFor(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS))
                    .isTrue();
            assertThat(admin.describeGroup("printer").queues())
                    .isNotEmpty()
                    .allMatch(queue -> queue.lagMessages() == 0);
        }
    }

    private void launch(Stream<String> jars, String main, String... arguments) {
        String classPath = Stream.concat(Stream.of(Program.CHECKOUT + "/client/spring/target/test-classes"), jars)
                .collect(Collectors.joining(File.pathSeparator));
        application =
                Jvm.start(Program.of("java-17", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classPath, main)
                        .with("--keelmq.nameservers=127.0.0.1:" + port)
                        .with(arguments)
                        .builder()
                        .redirectErrorStream(true)
                        .redirectOutput(directory.resolve("output").toFile()));
    }

    private void awaitLines(int count) throws IOException {
        try {
            await().atMost(ProcessCluster.PATIENCE).until(() -> !application.isAlive() || said().size() >= count);
            assertThat(said()).hasSizeGreaterThanOrEqualTo(count);
        } finally {
            System.out.println(Files.readString(directory.resolve("output")));
        }
    }

    private List<String> said() throws IOException {
        return Files.readAllLines(directory.resolve("output")).stream()
                .filter(line -> line.startsWith(SAYS))
                .map(line -> line.substring(SAYS.length()))
                .toList();
    }
}

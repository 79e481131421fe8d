package io.keelmq.it.deploy;

import static io.keelmq.it.deploy.Orders.awaitPairs;
import static io.keelmq.it.deploy.Orders.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.container.ContainerTest;
import io.keelmq.it.container.Image;
import io.keelmq.it.container.KafkaApplication;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Follows docs/deploy.md, with Kubernetes' own API server and controllers, and {@link DockerNode} for a kubelet. */
@ContainerTest
@NeedsTools({"docker", "etcd", "kube-apiserver", "kube-controller-manager", "kubectl"})
@Timeout(value = 15, unit = TimeUnit.MINUTES)
class KubernetesTest {
    private static final Duration ROLLOUT = Duration.ofMinutes(6);
    private static final String NAMESERVERS =
            "nameserver-0.nameserver.keelmq.svc:9876,nameserver-1.nameserver.keelmq.svc:9876";

    private final String secret = UUID.randomUUID().toString();

    @TempDir
    Path directory;

    private ControlPlane controlPlane;
    private DockerNode node;
    private Program kubectl;

    @AfterEach
    void stop() {
        try (var _ = controlPlane;
                var _ = node) {}
    }

    @Test
    void theManifestsStartRollAndGrowUnderTheRestrictedLevel() throws Exception {
        install();
        assertThat(kubectl.attempt("run", "unconfined", "--image=keelmq").err()).contains("violates PodSecurity");
        patiently().atMost(ROLLOUT).until(() -> isSettled(9));
        assertThat(node.running()).allMatch(pod -> pod.passes("livenessProbe"));
        patiently()
                .untilAsserted(() -> assertThat(items("poddisruptionbudgets"))
                        .hasSize(4)
                        .allMatch(budget ->
                                budget.at("/status/disruptionsAllowed").asInt() == 1));

        assertThat(client().attempt("topic", "list").err()).contains("needs a login");
        Program admin = client("--env=KEELMQ_USER=admin", "--env=KEELMQ_SECRET=" + secret);
        List<String> masters = awaitPairs(admin, 2);
        Orders orders = new Orders(admin);
        orders.send(admin);
        assertThat(orders.readAll(admin, "slave")).hasSize(2).doesNotContainAnyElementsOf(masters);
        useKafkaFromBothSides(admin);

        rollEverythingWhileSending(orders, admin);
        orders.readAll(admin, "master");

        addShardAndReadOnlySlave();
        awaitPairs(admin, 3);
        assertThat(admin.read("cluster", "status")).containsPattern("broker-a-read-only-0 +read-only +online");
    }

    private void install() throws Exception {
        controlPlane = new ControlPlane(Files.createDirectory(directory.resolve("control-plane")));
        controlPlane.start();
        kubectl = controlPlane.kubectl();
        Program.of("cp", "-R")
                .run(
                        Program.CHECKOUT.resolve("deploy/kubernetes").toString(),
                        manifests().toString());
        edit(
                "kustomization.yaml",
                "newName: keelmq\n    newTag: latest",
                "newName: " + Image.name().replace(":", "\n    newTag: "));
        edit("kustomization.yaml", "components: []", "components: [outside]");
        apply();

        Path mounted = Files.createDirectories(directory.resolve("secrets/keelmq-cluster"));
        Path file = Files.writeString(mounted.resolve("secret"), secret);
        Files.setPosixFilePermissions(mounted, PosixFilePermissions.fromString("rwxr-xr-x"));
        Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
        kubectl.run("create", "secret", "generic", "keelmq-cluster", "--from-file=secret=" + file);
        node = new DockerNode(kubectl, mounted.getParent());
    }

    private void useKafkaFromBothSides(Program admin) throws Exception {
        String password = UUID.randomUUID().toString();
        client("--env=KEELMQ_USER=admin", "--env=KEELMQ_SECRET=" + secret, "--env=KEELMQ_NEW_SECRET=" + password)
                .run("user", "create", "shop");
        admin.run("acl", "grant", "shop", "administer", "--cluster");
        String protocol = "security.protocol=SASL_PLAINTEXT";
        String mechanism = "sasl.mechanism=SCRAM-SHA-256";
        String login =
                "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=\"shop\" password=\""
                        + password + "\";";
        node.besidePods()
                .run(Image.kafkaApplication("broker.keelmq.svc:9092", "kafka-inside", "4", protocol, mechanism, login));
        KafkaApplication.main(
                new String[] {PodContainer.NODE_IP + ":30100", "kafka-outside", "4", protocol, mechanism, login});
    }

    private void rollEverythingWhileSending(Orders orders, Program admin) throws Exception {
        List<PodContainer> before = node.running();
        Process producer = Jvm.start(Orders.producer(admin)
                .builder()
                .redirectOutput(Redirect.DISCARD)
                .redirectError(directory.resolve("producer.log").toFile()));
        kubectl.run("rollout", "restart", "statefulset");
        Process roll = controlPlane.roll();
        try (OutputStream input = producer.getOutputStream()) {
            patiently().atMost(ROLLOUT).until(() -> {
                input.write(orders.nextRound());
                input.flush();
                return isSettled(9) && node.running().stream().noneMatch(before::contains) && !roll.isAlive();
            });
        }
        assertThat(roll.exitValue()).isZero();
        assertThat(producer.waitFor())
                .as(Files.readString(directory.resolve("producer.log")))
                .isZero();
    }

    private void addShardAndReadOnlySlave() throws IOException {
        Path copy = Files.createDirectory(manifests().resolve("shards/c")).resolve("kustomization.yaml");
        Files.copy(manifests().resolve("shards/b/kustomization.yaml"), copy);
        edit("shards/c/kustomization.yaml", "nameSuffix: -b", "nameSuffix: -c");
        edit("shards/c/kustomization.yaml", "shard: b", "shard: c");
        edit("kustomization.yaml", "  - shards/b\n", "  - shards/b\n  - shards/c\n  - shards/a-read-only\n");
        apply();
        patiently().atMost(ROLLOUT).until(() -> isSettled(12));
    }

    private boolean isSettled(int pods) {
        node.sync();
        List<JsonNode> sets = items("statefulsets");
        int ready = sets.stream()
                .mapToInt(set -> set.at("/status/readyReplicas").asInt())
                .sum();
        return ready == pods
                && sets.stream()
                        .allMatch(set -> set.at("/status/updatedReplicas").equals(set.at("/spec/replicas")));
    }

    private Program client(String... options) {
        return node.besidePods()
                .with("--interactive", "--no-healthcheck", "--env=KEELMQ_NAMESERVER=" + NAMESERVERS)
                .with(options)
                .with(Image.name());
    }

    private void apply() {
        kubectl.run("apply", "--kustomize=" + manifests(), "--validate=strict", "--warnings-as-errors");
    }

    private List<JsonNode> items(String kind) {
        return kubectl.run("get", kind, "--output=json")
                .json()
                .get("items")
                .valueStream()
                .toList();
    }

    private void edit(String name, String from, String to) throws IOException {
        Path file = manifests().resolve(name);
        assertThat(file).content().contains(from);
        Files.writeString(file, Files.readString(file).replace(from, to));
    }

    private Path manifests() {
        return directory.resolve("kubernetes");
    }
}

package io.keelmq.it.deploy;

import static io.keelmq.it.deploy.Program.DOCKER;

import com.fasterxml.jackson.databind.JsonNode;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.container.Image;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Stands in for a kubelet: it runs the API server's pods under Docker, and reports what their probes answer. */
final class DockerNode implements AutoCloseable {
    private final String network = "test-" + UUID.randomUUID();
    private final Map<String, PodContainer> runningByUid = new HashMap<>();
    private final List<PodContainer> everRun = new ArrayList<>();
    private final Program kubectl;
    private final Path secrets;

    DockerNode(Program kubectl, Path secrets) {
        this.kubectl = kubectl;
        this.secrets = secrets;
        DOCKER.run("network", "create", network);
    }

    /** The start of a {@code docker run} whose container reaches the pods, and ends with them. */
    Program besidePods() {
        return DOCKER.with("run", "--rm", "--label=" + network, "--network=" + network);
    }

    List<PodContainer> running() {
        return List.copyOf(runningByUid.values());
    }

    void sync() {
        Map<String, JsonNode> pods = new HashMap<>();
        for (JsonNode pod : kubectl.run("get", "pods", "--output=json").json().get("items")) {
            pods.put(pod.at("/metadata/uid").asText(), pod);
        }
        for (String uid : List.copyOf(runningByUid.keySet())) {
            if (!pods.containsKey(uid)) {
                runningByUid.remove(uid).terminate();
                // A pod comes back at another address, but Docker would hand out the same one.
                besidePods().run("--detach", "--no-healthcheck", "--entrypoint=sleep", Image.name(), "infinity");
            }
        }
        pods.forEach((uid, pod) -> report(pod, runningByUid.computeIfAbsent(uid, _ -> start(pod))));
    }

    private PodContainer start(JsonNode pod) {
        List<JsonNode> nodePorts = kubectl.run("get", "services", "--output=json")
                .json()
                .get("items")
                .valueStream()
                .filter(service -> service.at("/spec/selector/statefulset.kubernetes.io~1pod-name")
                        .equals(pod.at("/metadata/name")))
                .flatMap(service -> service.at("/spec/ports").valueStream())
                .toList();
        PodContainer container = new PodContainer(pod, network, secrets, nodePorts);
        everRun.add(container);
        return container;
    }

    private void report(JsonNode pod, PodContainer container) {
        String ready = container.passes("startupProbe") && container.passes("readinessProbe") ? "True" : "False";
        if (!ready.equals(pod.at("/status/conditions/0/status").asText("False"))) {
            String patch =
                    """
                    {"metadata": {"uid": %s},
                     "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "%s", "lastTransitionTime": "%s"}]}}
                    """.formatted(pod.at("/metadata/uid"), ready, Instant.now().truncatedTo(ChronoUnit.SECONDS));
            // It fails if the pod has just been replaced, which the next round sees.
            kubectl.attempt(
                    "patch", "pod", container.name(), "--subresource=status", "--type=merge", "--patch=" + patch);
        }
    }

    @Override
    public void close() {
        for (PodContainer container : everRun) {
            CommandResult log = DOCKER.attempt("logs", container.id());
            System.out.println("--- " + container.name() + "\n" + log.err() + log.out());
        }
        String mine = "--filter=label=" + network;
        removeAll(DOCKER.with("rm", "--force", "--volumes"), DOCKER.read("ps", "--all", "--quiet", mine));
        removeAll(DOCKER.with("volume", "rm"), DOCKER.read("volume", "ls", "--quiet", mine));
        DOCKER.run("network", "rm", network);
    }

    private static void removeAll(Program remove, String ids) {
        if (!ids.isEmpty()) {
            remove.run(ids.lines().toArray(String[]::new));
        }
    }
}

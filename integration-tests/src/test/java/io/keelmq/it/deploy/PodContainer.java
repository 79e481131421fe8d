package io.keelmq.it.deploy;

import static io.keelmq.it.deploy.Program.DOCKER;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.keelmq.it.cluster.Ports;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A pod's one container, run by Docker with all that the API server says of it. */
final class PodContainer {
    /** On loopback, and apart from the ports that other tests bind. */
    static final String NODE_IP = "127.0.0.77";

    private static final Pattern REFERENCE = Pattern.compile("\\$\\((\\w+)\\)");
    private static final Pattern LABEL = Pattern.compile("metadata\\.labels\\['(.+)']");

    private final JsonNode pod;
    private final JsonNode container;
    private final String network;
    private final Map<String, String> variables = new LinkedHashMap<>();
    private final String id;
    private final String probeAddress = "127.0.0.1:" + Ports.free();

    /** The network's name also labels the container and prefixes its volumes. */
    PodContainer(JsonNode pod, String network, Path secrets, List<JsonNode> nodePorts) {
        this.pod = pod;
        this.network = network;
        assertThat(pod.at("/spec/containers")).hasSize(1);
        container = pod.at("/spec/containers/0");
        container
                .get("env")
                .forEach(variable -> variables.put(variable.get("name").asText(), valueOf(variable)));

        // A headless service's own name leads to all its pods.
        String service = String.join(".", text("/spec/subdomain"), text("/metadata/namespace"), "svc");
        String host = text("/spec/hostname") + "." + service;
        Program run = DOCKER.with("run", "--detach", "--label=" + network, "--network=" + network)
                .with(
                        "--network-alias=" + host,
                        "--network-alias=" + service,
                        "--publish=" + probeAddress + ":" + probePort())
                .with("--restart=" + text("/spec/restartPolicy").toLowerCase(Locale.ROOT))
                .with("--memory="
                        + container.at("/resources/limits/memory").asText().replace("i", ""));
        for (JsonNode port : nodePorts) {
            JsonNode target = named(container.get("ports"), port.get("targetPort"));
            run = run.with("--publish=" + NODE_IP + ":" + port.get("nodePort") + ":" + target.get("containerPort"));
        }
        for (var variable : variables.entrySet()) {
            run = run.with("--env=" + variable.getKey() + "=" + variable.getValue());
        }
        run = mount(confine(run), secrets).with(container.get("image").asText());
        id = run.read(container.get("args").valueStream().map(this::expand).toArray(String[]::new));
    }

    String id() {
        return id;
    }

    String name() {
        return text("/metadata/name");
    }

    boolean passes(String probe) {
        String url = "http://" + probeAddress
                + container.get(probe).at("/httpGet/path").asText();
        int timeoutMillis = container.get(probe).get("timeoutSeconds").asInt() * 1000;
        try {
            HttpURLConnection request =
                    (HttpURLConnection) URI.create(url).toURL().openConnection();
            request.setConnectTimeout(timeoutMillis);
            request.setReadTimeout(timeoutMillis);
            return request.getResponseCode() == HttpURLConnection.HTTP_OK;
        } catch (IOException failedProbe) {
            return false;
        }
    }

    /** Exit code 0 means that the server stopped in good order, and within its grace period. */
    void terminate() {
        DOCKER.run("stop", "-t", text("/spec/terminationGracePeriodSeconds"), id);
        assertThat(DOCKER.read("wait", id)).as("the exit code of " + name()).isEqualTo("0");
    }

    private Program confine(Program run) {
        JsonNode rules = container.get("securityContext");
        return run.with(
                "--user=" + text("/spec/securityContext/runAsUser") + ":" + text("/spec/securityContext/runAsGroup"),
                "--read-only=" + rules.get("readOnlyRootFilesystem").asBoolean(),
                "--security-opt=no-new-privileges:"
                        + !rules.get("allowPrivilegeEscalation").asBoolean(),
                "--cap-drop=" + rules.at("/capabilities/drop/0").asText());
    }

    private Program mount(Program bare, Path secrets) {
        Program run = bare;
        for (JsonNode mount : container.get("volumeMounts")) {
            JsonNode volume = named(pod.at("/spec/volumes"), mount.get("name"));
            String path = mount.get("mountPath").asText();
            if (volume.has("secret")) {
                run = run.with("--volume="
                        + secrets.resolve(volume.at("/secret/secretName").asText()) + ":" + path + ":ro");
            } else if (volume.has("emptyDir")) {
                run = run.with("--tmpfs=" + path + ":exec");
            } else {
                String claim =
                        volume.get("persistentVolumeClaim").get("claimName").asText();
                run = run.with(
                        "--mount=source=%s-%s,target=%s,volume-label=%s".formatted(network, claim, path, network));
            }
        }
        return run;
    }

    private String probePort() {
        JsonNode name = container.at("/readinessProbe/httpGet/port");
        assertThat(container.findValues("httpGet"))
                .allMatch(request -> request.get("port").equals(name));
        return named(container.get("ports"), name).get("containerPort").asText();
    }

    private String valueOf(JsonNode variable) {
        if (variable.has("value")) {
            return expand(variable.get("value"));
        }
        String field = variable.at("/valueFrom/fieldRef/fieldPath").asText();
        if (field.equals("status.hostIP")) {
            return NODE_IP;
        }
        Matcher label = LABEL.matcher(field);
        return label.matches()
                ? pod.at("/metadata/labels").get(label.group(1)).asText()
                : text("/" + field.replace('.', '/'));
    }

    private String expand(JsonNode text) {
        return REFERENCE.matcher(text.asText()).replaceAll(reference -> {
            assertThat(variables).containsKey(reference.group(1));
            return variables.get(reference.group(1));
        });
    }

    private String text(String pointer) {
        return pod.requiredAt(pointer).asText();
    }

    private static JsonNode named(JsonNode list, JsonNode name) {
        return list.valueStream()
                .filter(item -> item.get("name").equals(name))
                .findFirst()
                .orElseThrow();
    }
}

package io.keelmq.it.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** One server of a {@link ProcessCluster}. It keeps its name, ports, directory and log through restarts. */
public final class Node {
    private final String role;
    private final String name;
    private final Path directory;
    private final Path logFile;
    private final Map<String, String> settings = new LinkedHashMap<>();

    private volatile String proxy;
    private volatile Jvm jvm;
    private volatile Process process;
    private volatile long logBytesAtLaunch;

    Node(String role, String name, Path directory, Path logFile, Jvm jvm) {
        this.role = role;
        this.name = name;
        this.directory = directory;
        this.logFile = logFile;
        this.jvm = jvm;
    }

    public String name() {
        return name;
    }

    /** A broker's shard. */
    public String shard() {
        return setting("shard");
    }

    public Path directory() {
        return directory;
    }

    /** Where the others reach it: its proxy, if the cluster has proxies. */
    public String address() {
        return proxy != null ? proxy : settings.getOrDefault("advertise", setting("listen"));
    }

    /** Where Kafka's clients reach a broker. */
    public String kafkaAddress() {
        return settings.getOrDefault("kafka-advertise", setting("kafka-listen"));
    }

    /** For ZooKeeper, which advertises nothing. */
    void reachedAt(String address) {
        proxy = address;
    }

    /** The value given for a setting, such as {@code replication.listen}, or null. */
    public String setting(String key) {
        return settings.get(key);
    }

    /** Takes effect at the next start. */
    public Node set(String key, Object value) {
        settings.put(key, value.toString());
        return this;
    }

    /** Takes effect at the next start. */
    public Node jvm(Jvm jvm) {
        this.jvm = jvm;
        return this;
    }

    public long pid() {
        return process.pid();
    }

    public boolean isAlive() {
        return process != null && process.isAlive();
    }

    /** Starts the process and returns at once. */
    public Node launch() {
        if (isAlive()) {
            throw new IllegalStateException(name + " is already running");
        }
        List<String> arguments = new ArrayList<>(List.of(role));
        settings.forEach((key, value) -> arguments.addAll(List.of("--set", key + "=" + value)));
        logBytesAtLaunch = logFile.toFile().length();
        process = Jvm.start(
                jvm.keelmq(arguments).redirectErrorStream(true).redirectOutput(Redirect.appendTo(logFile.toFile())));
        return this;
    }

    /** Waits for the ready line, and fails at once if the process ends instead. */
    public Node awaitReady() {
        await(name + " is ready; its log is " + logFile)
                .atMost(ProcessCluster.PATIENCE)
                .pollInterval(Duration.ofMillis(20))
                .until(() -> isReady() || !isAlive());
        if (!isReady()) {
            throw new AssertionError(name + " exited with " + process.exitValue() + ":\n" + log());
        }
        return this;
    }

    /** Starts the process and waits until it serves. */
    public Node start() {
        return launch().awaitReady();
    }

    /** Kills the process if it runs, starts it again and waits until it serves. */
    public Node restart() {
        kill();
        return start();
    }

    /** SIGKILL; returns once the process is gone. */
    public void kill() {
        if (isAlive()) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
            awaitExit();
        }
    }

    /** SIGTERM; returns the exit code. */
    public int terminate() {
        process.destroy();
        return awaitExit();
    }

    public int awaitExit() {
        return exitCodeOf(process);
    }

    /** SIGSTOP. */
    public void freeze() {
        signal("STOP");
    }

    /** SIGCONT. */
    public void thaw() {
        signal("CONT");
    }

    /** Kills the process if it runs, and empties its directory, like a new disk. */
    public Node wipe() {
        kill();
        Scratch.empty(directory);
        return this;
    }

    /** What the process has printed since it was last started. */
    public String log() {
        try (var log = Files.newInputStream(logFile)) {
            log.skipNBytes(logBytesAtLaunch);
            return new String(log.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public Metrics metrics() {
        return Metrics.read(setting("http.listen"));
    }

    @Override
    public String toString() {
        return name;
    }

    private boolean isReady() {
        return log().lines().anyMatch(line -> line.startsWith("KeelMQ ready"));
    }

    private void signal(String signal) {
        if (exitCodeOf(Jvm.start(new ProcessBuilder("sh", "-c", "kill -" + signal + " " + pid()))) != 0) {
            throw new AssertionError("could not send SIG" + signal + " to " + name + ":\n" + log());
        }
    }

    private int exitCodeOf(Process ending) {
        return ending.onExit()
                .orTimeout(ProcessCluster.PATIENCE.toSeconds(), TimeUnit.SECONDS)
                .join()
                .exitValue();
    }
}

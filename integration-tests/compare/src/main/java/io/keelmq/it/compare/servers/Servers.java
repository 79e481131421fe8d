package io.keelmq.it.compare.servers;

import static java.util.stream.Collectors.joining;

import io.keelmq.it.compare.load.LoadProcess;
import io.keelmq.it.compare.load.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** The server processes of one system. Their ports are fixed, since the network namespace holds nothing else. */
public abstract sealed class Servers permits KeelServers, KafkaServers, RocketServers, BareServers {
    static final List<String> JAVA = List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "--enable-native-access=ALL-UNNAMED",
            "--sun-misc-unsafe-memory-access=allow",
            "-XX:+PerfDisableSharedMem",
            "-XX:+DisplayVMOutputToStderr",
            "-Xlog:disable",
            "-XX:+ExitOnOutOfMemoryError");

    final Site site;
    private final String system;
    private final List<Child> children = new ArrayList<>();

    Servers(String system, Site site) {
        this.system = system;
        this.site = site;
    }

    /** Whether servers that were started for one workload are what the next would have started. */
    public boolean suit(Workload started, Workload next) {
        return started.replicas() == next.replicas()
                && started.huge() == next.huge()
                && started.kafkaClient() == next.kafkaClient();
    }

    /** Returns when they serve. The brokers start last. */
    public abstract void start(Workload workload) throws IOException, InterruptedException;

    /** Called between runs, when all that was sent has been read. */
    public void releaseDisk() throws IOException {}

    /** Kills the only broker with SIGKILL, and returns as soon as a new process is there. */
    public void crashAndLaunch() throws IOException, InterruptedException {
        children.getLast().kill();
        children.add(children.removeLast().startAgain());
    }

    public final List<Child> children() {
        return List.copyOf(children);
    }

    /** With the system's own client library. */
    public Child startLoadProcess(Workload workload) throws IOException {
        return startLoadProcess(system, address(), libraryOptions(), clientClassPath());
    }

    /** The same JVM options for every client library. */
    final Child startLoadProcess(String driver, String address, List<String> libraryOptions, String classPath)
            throws IOException {
        List<String> command = new ArrayList<>(JAVA);
        command.addAll(List.of("-Xms2g", "-Xmx2g", "-XX:+UseParallelGC"));
        command.addAll(libraryOptions);
        command.addAll(site.clientOptions());
        command.addAll(List.of("-cp", classPath, LoadProcess.class.getName(), driver, address));
        return Child.piped(log("client"), command);
    }

    abstract String address();

    /** The JVM options that its libraries need, in servers and clients alike. */
    abstract List<String> libraryOptions() throws IOException;

    String clientClassPath() throws IOException {
        return peerClientClassPath(system);
    }

    /** A peer's own jars, and of KeelMQ's only what the load generator needs. */
    final String peerClientClassPath(String peer) throws IOException {
        // Not keelmq.jar, whose manifest would put KeelMQ's Netty before the peer's.
        String generator = site.checkout().resolve("deploy/cli/target/classes") + ":";
        return Stream.of(System.getProperty("java.class.path").split(":"))
                .filter(path -> path.matches(".*/(classes|(keelmq-client|HdrHistogram|jackson)[^/]*)"))
                .collect(joining(":", generator, ":" + peerClassPath(peer)));
    }

    final Child launch(String name, List<String> command, Map<String, String> environment) throws IOException {
        children.add(Child.server(log(name), command, environment));
        return children.getLast();
    }

    final List<String> peerCommand(List<String> options, String... mainAndArguments) throws IOException {
        List<String> command = new ArrayList<>(JAVA);
        command.addAll(libraryOptions());
        command.addAll(options);
        command.addAll(List.of("-cp", peerClassPath(system)));
        command.addAll(List.of(mainAndArguments));
        return command;
    }

    /** The collector with the most throughput, except on the pair, where latency is measured too. */
    final List<String> peerBrokerOptions(Workload workload) {
        List<String> options = new ArrayList<>(List.of("-Xms3g", "-Xmx3g"));
        options.addAll(
                workload.replicas() == 1
                        ? List.of("-XX:+UseParallelGC")
                        : List.of("-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20", "-XX:+ExplicitGCInvokesConcurrent"));
        options.addAll(site.brokerOptions());
        return options;
    }

    final String write(String name, String text) throws IOException {
        return Files.writeString(site.data().resolve(name), text).toString();
    }

    final Path log(String name) {
        return site.logs().resolve(system + "-" + name + ".log");
    }

    private String peerClassPath(String peer) throws IOException {
        return Files.readString(site.checkout().resolve("integration-tests/compare", peer, "target/classpath.txt"));
    }
}

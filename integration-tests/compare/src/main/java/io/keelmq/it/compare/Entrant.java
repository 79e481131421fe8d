package io.keelmq.it.compare;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.keelmq.it.compare.load.LoadProcess.Order;
import io.keelmq.it.compare.load.LoadProcess.Reply;
import io.keelmq.it.compare.load.LoadProcess.Verb;
import io.keelmq.it.compare.load.Workload;
import io.keelmq.it.compare.report.Contender;
import io.keelmq.it.compare.servers.BareServers;
import io.keelmq.it.compare.servers.Child;
import io.keelmq.it.compare.servers.KafkaServers;
import io.keelmq.it.compare.servers.KeelServers;
import io.keelmq.it.compare.servers.RocketServers;
import io.keelmq.it.compare.servers.Servers;
import io.keelmq.it.compare.servers.Site;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One system as it runs: its servers, and the process with its producer and consumer. */
final class Entrant {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Duration POLL = Duration.ofMillis(20);

    private final Site site;
    private final Workload first;
    private final Duration patience;
    private final Servers servers;
    private final List<Child> clients = new ArrayList<>(); // one, once it has started
    private boolean warm;
    private boolean paused;

    Entrant(Contender system, Site site, Workload first, Duration patience) {
        this.site = site;
        this.first = first;
        this.patience = patience;
        servers = switch (system) {
            case KEELMQ -> new KeelServers(site);
            case KAFKA -> new KafkaServers(site);
            case ROCKETMQ -> new RocketServers(site);
            case BARE -> new BareServers(site);
        };
    }

    void start() throws IOException, InterruptedException {
        Files.createDirectories(site.data());
        Files.createDirectories(site.logs());
        servers.start(first);
        clients.add(servers.startLoadProcess(first));
    }

    boolean suits(Workload next) {
        return servers.suit(first, next);
    }

    /** Whether its processes have been through a whole warm-up. */
    boolean isWarm() {
        return warm;
    }

    void setWarm(boolean warm) {
        this.warm = warm;
    }

    /** Stops or continues all its processes at once, so that none sees another fall silent. Returns whether it had to. */
    boolean setPaused(boolean wanted) throws IOException, InterruptedException {
        if (paused == wanted) {
            return false;
        }
        Machine.signal(
                wanted ? "STOP" : "CONT",
                processes().stream().map(Child::process).toList());
        paused = wanted;
        return true;
    }

    Servers servers() {
        return servers;
    }

    /** Throws if the order fails, a process ends, or patience does. */
    Reply order(Verb verb, Workload workload) throws IOException, InterruptedException {
        Process client = clients.getFirst().process();
        Writer orders = client.outputWriter(UTF_8);
        orders.write(JSON.writeValueAsString(new Order(verb, workload)) + "\n");
        orders.flush();

        BufferedReader replies = client.inputReader(UTF_8);
        Duration limit = patience.plusSeconds(verb == Verb.RUN ? workload.seconds() : 0);
        long deadlineNanos = System.nanoTime() + limit.toNanos();
        while (!replies.ready()) {
            processes().forEach(Child::requireAlive);
            if (System.nanoTime() > deadlineNanos) {
                throw new IllegalStateException("%s took more than %d s".formatted(describe(verb), limit.toSeconds()));
            }
            Thread.sleep(POLL);
        }
        Reply reply = JSON.readValue(replies.readLine(), Reply.class);
        if (reply.failure() != null) {
            throw new IllegalStateException(reply.failure().replaceFirst("^[\\w.]+CommandException: ", ""));
        }
        return reply;
    }

    double cpuSeconds() {
        return serverCpuSeconds() + clientCpuSeconds();
    }

    double serverCpuSeconds() {
        return servers.children().stream().mapToDouble(Child::cpuSeconds).sum();
    }

    /** Of the broker that started last, without a nameserver or ZooKeeper. */
    double brokerCpuSeconds() {
        return servers.children().getLast().cpuSeconds();
    }

    double clientCpuSeconds() {
        return clients.stream().mapToDouble(Child::cpuSeconds).sum();
    }

    /** The failure in one line, with what the logs add to it. */
    String explain(Exception failure) throws IOException {
        List<String> causes = new ArrayList<>();
        causes.add(String.valueOf(failure.getMessage()).lines().findFirst().orElse(failure.toString()));
        for (Child child : processes()) {
            causes.addAll(child.complaints());
        }
        return String.join("; ", causes);
    }

    /** Ends its processes and deletes its data. */
    void discard() throws IOException, InterruptedException {
        boolean profiled =
                !site.brokerOptions().isEmpty() || !site.clientOptions().isEmpty();
        if (profiled) {
            setPaused(false);
        }
        for (Child child : processes().reversed()) {
            if (profiled) {
                child.stop();
            } else {
                child.kill();
            }
        }
        Machine.delete(site.data());
    }

    private List<Child> processes() {
        List<Child> all = new ArrayList<>(servers.children());
        all.addAll(clients);
        return all;
    }

    private static String describe(Verb verb) {
        return switch (verb) {
            case OPEN -> "creating the queues";
            case RUN -> "one run";
            case CLOSE -> "closing the clients";
            case PROBE -> "the restart";
        };
    }
}

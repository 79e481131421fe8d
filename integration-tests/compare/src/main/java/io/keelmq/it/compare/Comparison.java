package io.keelmq.it.compare;

import static java.util.Objects.requireNonNull;

import io.keelmq.it.compare.load.LoadProcess.Reply;
import io.keelmq.it.compare.load.LoadProcess.Verb;
import io.keelmq.it.compare.load.Workload;
import io.keelmq.it.compare.report.Contender;
import io.keelmq.it.compare.report.Outcome;
import io.keelmq.it.compare.report.Row;
import io.keelmq.it.compare.report.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Measures rows, the systems in turn, and keeps their processes from row to row where it can. Only the system whose
 * turn it is runs: the others are stopped with SIGSTOP.
 */
final class Comparison {
    private static final long MAX_DISK_BYTES = 60L << 30;
    /** After SIGCONT, for overdue timers to fire and connections to be made again. */
    private static final Duration WAKING = Duration.ofSeconds(1);

    private static final Duration QUIET_SAMPLE = Duration.ofMillis(250);
    private static final double QUIET_CORES = 0.25;
    private static final int MAX_QUIET_SAMPLES = 8;

    private final Plan plan;
    private final Path data;
    private final long freeBytesAtStart;
    private final Instant started = Instant.now();
    private final Map<Contender, Entrant> entrants = new EnumMap<>(Contender.class);

    Comparison(Plan plan, Path data) throws IOException {
        this.plan = plan;
        this.data = data;
        freeBytesAtStart = Files.getFileStore(data).getUsableSpace();
    }

    /** A system that fails is recorded as such, and starts anew for the next row. */
    List<Outcome> measure(Row row) throws IOException, InterruptedException {
        List<Attempt> attempts = plan.systems.stream()
                .distinct()
                .filter(row.systems()::contains)
                .map(system -> new Attempt(row, system))
                .toList();
        for (Contender system : List.copyOf(entrants.keySet())) {
            if (!row.systems().contains(system)
                    || !requireNonNull(entrants.get(system)).suits(plan.workload(row))) {
                requireNonNull(entrants.remove(system)).discard();
            }
        }
        if (row == Row.RESTART) {
            inTurn(attempts, Attempt::restartRepeatedly);
        } else {
            inTurn(attempts, attempt -> {
                attempt.setUp();
                attempt.warmUp();
            });
            for (int i = 0; i < plan.runs; i++) {
                inTurn(attempts, Attempt::run);
            }
        }
        return attempts.stream().map(Attempt::outcome).toList();
    }

    void finish() throws IOException, InterruptedException {
        for (Entrant entrant : entrants.values()) {
            entrant.discard();
        }
    }

    private interface Step {
        void take(Attempt attempt) throws IOException, InterruptedException;
    }

    private void inTurn(List<Attempt> attempts, Step step) throws IOException, InterruptedException {
        for (Attempt attempt : attempts) {
            try {
                if (attempt.failure == null) {
                    runOnly(attempt.system);
                    step.take(attempt);
                }
            } catch (IOException | IllegalStateException e) {
                attempt.fail(e);
            }
        }
    }

    private void runOnly(Contender system) throws IOException, InterruptedException {
        for (Map.Entry<Contender, Entrant> other : entrants.entrySet()) {
            if (other.getKey() != system) {
                other.getValue().setPaused(true);
            }
        }
        Entrant own = entrants.get(system);
        if (own != null && own.setPaused(false) && system != Contender.BARE) {
            Thread.sleep(WAKING);
        }
    }

    /** Waits for dirty pages, and briefly for compilers, collectors, deletions and what a pause has put off. */
    private void quieten() throws IOException, InterruptedException {
        Machine.sync(data);
        for (int i = 0; i < MAX_QUIET_SAMPLES; i++) {
            double before = totalCpuSeconds();
            Thread.sleep(QUIET_SAMPLE);
            if (totalCpuSeconds() - before < QUIET_CORES * QUIET_SAMPLE.toMillis() / 1e3) {
                return;
            }
        }
    }

    private double totalCpuSeconds() {
        return entrants.values().stream().mapToDouble(Entrant::cpuSeconds).sum();
    }

    private long diskBytes() throws IOException {
        return freeBytesAtStart - Files.getFileStore(data).getUsableSpace();
    }

    private static double secondsSince(long nanos) {
        return (System.nanoTime() - nanos) / 1e9;
    }

    /** One system in one row. */
    private final class Attempt {
        private final Row row;
        private final Contender system;
        private final Workload workload;
        private final List<Run> warmUp = new ArrayList<>();
        private final List<Run> runs = new ArrayList<>();
        private double setUpSeconds;
        private @Nullable String failure;

        Attempt(Row row, Contender system) {
            this.row = row;
            this.system = system;
            workload = plan.workload(row);
        }

        void setUp() throws IOException, InterruptedException {
            if (!entrants.containsKey(system)) {
                say("starting");
                entrants.put(system, new Entrant(system, plan.site(system, data), workload, plan.patience));
                entrant().start();
            }
            setUpSeconds = order(Verb.OPEN).seconds();
            say(String.format(Locale.ROOT, "has its queues after %.1f s", setUpSeconds));
        }

        void warmUp() throws IOException, InterruptedException {
            // With very many queues, or one message to a request, other code is hot and goes on gaining for long.
            boolean alike = workload.queues() < 10_000 && !workload.paced();
            WarmUp rule = entrant().isWarm() && alike ? WarmUp.SHORT : WarmUp.LONG;
            if (system == Contender.BARE) {
                if (entrant().isWarm()) {
                    return;
                }
                rule = WarmUp.ONCE;
            } else if (plan.warmUp != null) {
                rule = new WarmUp(plan.warmUp, plan.warmUp);
            }
            while (!rule.isOver(warmUp)) {
                warmUp.add(load("warm-up"));
            }
            entrant().setWarm(true);
        }

        /** The clients close after the last run, which spares the system one more turn. */
        void run() throws IOException, InterruptedException {
            quieten();
            runs.add(load("run"));
            if (runs.size() == plan.runs) {
                close();
            }
        }

        /** All in one turn, since Kafka restarts with a session that is too short for it to be stopped. */
        void restartRepeatedly() throws IOException, InterruptedException {
            setUp();
            for (int i = 0; i < plan.runs; i++) {
                restart();
            }
            discard();
        }

        /** The broker dies just after it has taken messages for every queue. */
        void restart() throws IOException, InterruptedException {
            quieten();
            order(Verb.CLOSE);
            order(Verb.OPEN);
            order(Verb.RUN);
            order(Verb.CLOSE);
            entrant().servers().crashAndLaunch();
            long launchNanos = System.nanoTime();
            order(Verb.PROBE);
            runs.add(new Run(secondsSince(launchNanos), workload.queues(), 0, 0, 0, 0, 0));
            say(String.format(
                    Locale.ROOT, "is back after %.1f s", runs.getLast().seconds()));
        }

        /** The runs stand even if this fails, as it does for RocketMQ with very many queues. */
        void close() throws IOException, InterruptedException {
            try {
                order(Verb.CLOSE);
            } catch (IOException | IllegalStateException e) {
                say("is discarded: " + entrant().explain(e));
                discard();
            }
        }

        Reply order(Verb verb) throws IOException, InterruptedException {
            return entrant().order(verb, workload);
        }

        void fail(Exception cause) throws IOException, InterruptedException {
            failure = entrant().explain(cause);
            say("FAILED: " + failure);
            discard();
        }

        Outcome outcome() {
            return new Outcome(
                    row,
                    system,
                    started.truncatedTo(ChronoUnit.SECONDS).toString(),
                    plan.departures(row),
                    setUpSeconds,
                    warmUp,
                    WarmUp.hasSettled(warmUp),
                    runs,
                    failure);
        }

        private Run load(String purpose) throws IOException, InterruptedException {
            double others = othersCpuSeconds();
            double server = chargedCpuSeconds();
            double client = entrant().clientCpuSeconds();
            Reply reply = order(Verb.RUN);
            server = chargedCpuSeconds() - server;
            client = entrant().clientCpuSeconds() - client;
            others = Math.max(0, othersCpuSeconds() - others);
            Run run = new Run(
                    reply.seconds(), reply.messages(), server, client, others, reply.p50Micros(), reply.p99Micros());
            entrant().servers().releaseDisk();
            say(String.format(
                    Locale.ROOT,
                    "%-7s %s, disk %d GiB",
                    purpose,
                    workload.idle() ? run.describeIdle() : run.describe(),
                    diskBytes() >> 30));
            if (diskBytes() > MAX_DISK_BYTES) {
                throw new IllegalStateException("the comparison's data outgrew " + (MAX_DISK_BYTES >> 30) + " GiB");
            }
            return run;
        }

        /** Shows that the other systems are stopped. */
        private double othersCpuSeconds() {
            Entrant own = entrant();
            return entrants.values().stream()
                    .filter(entrant -> !entrant.equals(own))
                    .mapToDouble(Entrant::cpuSeconds)
                    .sum();
        }

        /** An idle consumer is no work for the other servers, whose own ticking would be much of the figure. */
        private double chargedCpuSeconds() {
            return workload.idle() ? entrant().brokerCpuSeconds() : entrant().serverCpuSeconds();
        }

        private void discard() throws IOException, InterruptedException {
            entrant().discard();
            entrants.remove(system);
        }

        private Entrant entrant() {
            return requireNonNull(entrants.get(system));
        }

        private void say(String news) {
            long seconds = Duration.between(started, Instant.now()).toSeconds();
            System.out.printf("%2d:%02d %-8s %-8s %s%n", seconds / 60, seconds % 60, row, system.title(), news);
        }
    }
}

package io.keelmq.cli.demo;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.ReplicaSwitch;
import io.keelmq.proto.config.Sizes;
import io.keelmq.store.os.Residency;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** What the demo does on its cluster, what it checks, and what it tells. */
final class Story {
    static final String TOPIC = "demo";
    static final int QUEUES = 8;
    static final long SEGMENT_BYTES = 16 * Sizes.MIB;
    static final long HOT_WINDOW_BYTES = 16 * Sizes.MIB;

    private static final long BACKLOG_BYTES = 4 * HOT_WINDOW_BYTES;
    /** The sender stays this close to the live consumer, which so remains well inside the hot window. */
    private static final long MAX_LEAD_BYTES = HOT_WINDOW_BYTES / 4;
    /** About the least that a message adds to the log beside its body. */
    private static final int FRAMING_BYTES = 8;

    /** During the replay, live traffic is at most this fraction of it, so that the late consumer gains. */
    private static final int TRICKLE_SHARE = 4;

    private static final long SECOND_NANOS = Duration.ofSeconds(1).toNanos();
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    private final Terminal terminal;
    private final LocalCluster cluster;
    private final DemoInput input;
    private final BooleanSupplier stopRequested;
    private final Producer producer;
    private final String master;
    private final String slave;
    private final Fingerprint sent = new Fingerprint(QUEUES);
    private final AtomicReference<@Nullable Throwable> sendFailure = new AtomicReference<>();
    private final List<String> failedChecks = new ArrayList<>();

    private long messages;
    private long weight;
    private long trickleStart;
    private long shownNanos = System.nanoTime();

    Story(Terminal terminal, LocalCluster cluster, DemoInput input, BooleanSupplier stopRequested) throws IOException {
        this.terminal = terminal;
        this.cluster = cluster;
        this.input = input;
        this.stopRequested = stopRequested;
        producer = cluster.client().producer().build();
        master = cluster.master("s1");
        slave = cluster.slave("s1");
    }

    /** About how much of the log a message takes. */
    static long weigh(byte[] body) {
        return (long) body.length + FRAMING_BYTES;
    }

    void tell() throws IOException {
        cluster.client().admin().createTopic(TOPIC, QUEUES);
        try (Follower live = new Follower(cluster.client())) {
            terminal.say("Sending to " + QUEUES + " queues, while a live consumer tails the master...");
            String sendRate = sendBacklog(live);

            ColdLog cold = new ColdLog(cluster.directory(master), weight - HOT_WINDOW_BYTES);
            long cachedBefore = cold.awaitEviction();

            terminal.say("Starting a late consumer from the beginning, while sending goes on...");
            try (Follower late = new Follower(cluster.client())) {
                String replayRate = catchUp(live, late);
                terminal.print("\nSent      " + sendRate + ", each on master and slave before it was acknowledged");
                terminal.print("Replayed  " + replayRate + "\n");
                judge(live, late);
                judge(cold, cachedBefore);
            }
        }
        if (!failedChecks.isEmpty()) {
            throw new CommandException("the demo failed; this did not hold: " + String.join("; ", failedChecks));
        }
    }

    private String sendBacklog(Follower live) throws IOException {
        long startNanos = System.nanoTime();
        while (weight < BACKLOG_BYTES || !input.isReadThrough()) {
            if (weight - live.weight() > MAX_LEAD_BYTES) {
                await("the live consumer", live, () -> weight - live.weight() <= MAX_LEAD_BYTES);
            }
            sendRound();
            if (messages % (64 * QUEUES) == 0) {
                showProgress("  sent", messages);
            }
        }
        producer.flush();
        return rateSince(startNanos, messages, weight);
    }

    private String catchUp(Follower live, Follower late) throws IOException {
        long startNanos = System.nanoTime();
        long backlog = messages;
        trickleStart = weight;
        await("the late consumer to catch up", late, () -> {
            trickle(live, late);
            return late.messages() >= backlog;
        });
        String rate = rateSince(startNanos, backlog, trickleStart);
        await("the late consumer to return to the master", late, () -> {
            trickle(live, late);
            return late.isOn(master);
        });
        producer.flush();
        await("the live consumer to finish", live, () -> live.messages() >= messages);
        await("the late consumer to finish", late, () -> late.messages() >= messages);
        return rate;
    }

    /** Keeps live traffic flowing, and tells of the late consumer's moves. */
    private void trickle(Follower live, Follower late) throws IOException {
        if (live.messages() == messages && weight - trickleStart <= late.weight() / TRICKLE_SHARE) {
            sendRound();
        }
        for (ReplicaSwitch move; (move = late.takeSwitch()) != null; ) {
            String why = move.reason().name().toLowerCase(Locale.ROOT).replace('_', ' ');
            terminal.say("  the client moved %s to the %s: %s"
                    .formatted(
                            Words.count(move.queues(), "queue"), move.to().equals(master) ? "master" : "slave", why));
        }
        showProgress("  replayed", late.messages());
    }

    private void sendRound() throws IOException {
        requireRunning();
        for (int queue = 0; queue < QUEUES; queue++) {
            byte[] body = input.next();
            sent.add(queue, body);
            messages++;
            weight += weigh(body);
            var _ = producer.send(Message.to(TOPIC).queue(queue).body(body).build())
                    .whenComplete((_, cause) -> sendFailure.compareAndSet(null, cause));
        }
    }

    private void judge(Follower live, Follower late) throws IOException {
        Table table = new Table("CONSUMER", "MESSAGES", "FROM THE MASTER", "FROM THE SLAVE");
        addRow(table, "live", live);
        addRow(table, "late", late);
        table.print(terminal);
        terminal.print("");
        check(live.hasRead(sent), "the live consumer read exactly what was sent, in order");
        check(late.hasRead(sent), "the late consumer read exactly what was sent, in order");
        check(live.servedBy(master) == messages, "the live consumer stayed on the master");
        check(late.servedBy(slave) > 0 && late.isOn(master), "the late consumer was sent to the slave, and returned");
    }

    private void judge(ColdLog cold, long cachedBefore) throws IOException {
        if (!Residency.isAvailable()) {
            terminal.print("skip  the master's page cache can be measured only on Linux");
            return;
        }
        long cached = cold.cachedBytes();
        check(
                cached - cachedBefore <= cold.bytes() / 1000,
                "the replay left the master's page cache alone: by mincore it holds %s of %s of cold log (%s before)"
                        .formatted(Sizes.format(cached), Sizes.format(cold.bytes()), Sizes.format(cachedBefore)));
        if (cachedBefore > cold.bytes() / 2) {
            terminal.print(
                    "      this file system seems to keep everything in memory; set TMPDIR to a disk to see more");
        }
    }

    private void addRow(Table table, String name, Follower follower) {
        table.row(
                name,
                Words.number(follower.messages()),
                Words.number(follower.servedBy(master)),
                Words.number(follower.servedBy(slave)));
    }

    private void check(boolean held, String claim) throws IOException {
        terminal.print((held ? "ok    " : "FAIL  ") + claim);
        if (!held) {
            failedChecks.add(claim);
        }
    }

    private interface Condition {
        boolean holds() throws IOException;
    }

    /** Gives up only when the follower has stood still, since a large file takes as long as it takes. */
    private void await(String goal, Follower follower, Condition condition) throws IOException {
        long sinceNanos = System.nanoTime();
        long leastBehind = Long.MAX_VALUE;
        while (!condition.holds()) {
            requireRunning();
            long behind = messages - follower.messages();
            if (behind < leastBehind) {
                leastBehind = behind;
                sinceNanos = System.nanoTime();
            } else if (System.nanoTime() - sinceNanos > PATIENCE.toNanos()) {
                throw new CommandException("the demo waited " + PATIENCE.toSeconds() + " s in vain for " + goal);
            }
            LockSupport.parkNanos(SECOND_NANOS / 200);
        }
    }

    private void requireRunning() {
        Throwable cause = sendFailure.get();
        if (cause != null) {
            throw new CommandException("a send failed: " + cause.getMessage(), cause);
        }
        if (stopRequested.getAsBoolean()) {
            throw new CommandException("the demo was interrupted, and has cleaned up");
        }
    }

    private void showProgress(String verb, long count) throws IOException {
        if (System.nanoTime() - shownNanos >= SECOND_NANOS) {
            shownNanos = System.nanoTime();
            terminal.say(verb + " " + Words.count(count, "message"));
        }
    }

    private static String rateSince(long startNanos, long count, long weight) {
        double seconds = (double) (System.nanoTime() - startNanos) / SECOND_NANOS;
        long bytes = weight - count * FRAMING_BYTES;
        return "%s (%s) at %s msg/s, %s/s"
                .formatted(
                        Words.count(count, "message"),
                        Sizes.format(bytes),
                        Words.number(Math.round(count / seconds)),
                        Sizes.format(Math.round(bytes / seconds)));
    }
}

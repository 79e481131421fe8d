package io.keelmq.it.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Schedules;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import org.awaitility.core.ConditionTimeoutException;

/**
 * Scheduled and prepared messages, of which some are cancelled or rolled back. Each of the others must come once and
 * not early. A few are due only next year, and must stay pending while the log moves on beneath them.
 */
final class Reminders implements Load {
    private static final String TOPIC = "reminders";
    private static final int DISTANT = 10;
    private static final int LOOKUPS = 4;
    private static final Duration INTERVAL = Duration.ofMillis(150);
    /** A broker counts elapsed time from its start, so its clock is not quite the wall clock. */
    private static final Duration CLOCK_SLACK = Duration.ofMillis(50);

    private final KeelClient client;
    private final Schedules schedules;
    private final Producer producer;
    private final ExecutorService threads = Executors.newFixedThreadPool(2);
    /** By id, the times of the messages that may still come. */
    private final Map<String, Instant> awaited = new ConcurrentHashMap<>();
    /** By id, how many messages a lookup must find, for this round's. */
    private final Map<String, Integer> copies = new ConcurrentHashMap<>();

    private final Queue<String> problems = new ConcurrentLinkedQueue<>();
    private final AtomicInteger delivered = new AtomicInteger();
    private final Future<?> reader;
    private Future<Void> running;
    private volatile boolean sending;
    private volatile boolean reading = true;
    private int sent;

    Reminders(KeelClient client) {
        this.client = client;
        schedules = client.schedules();
        client.admin().createTopic(TOPIC, 4, Retention.of(Duration.ofMinutes(10)));
        producer = client.producer().sendTimeout(ProcessCluster.PATIENCE).build();
        for (int i = 0; i < DISTANT; i++) {
            schedule("distant-" + i, Instant.now().plus(Duration.ofDays(365)));
        }
        Reader tail = client.reader()
                .subscribe(TOPIC)
                .startFrom(Start.earliest())
                .gapPolicy(GapPolicy.STOP)
                .build();
        reader = threads.submit(() -> {
            try (tail) {
                while (reading) {
                    tail.poll(INTERVAL).forEach(this::arrive);
                }
            }
        });
    }

    @Override
    public void resume() {
        sending = true;
        running = threads.submit(() -> {
            while (sending) {
                send(sent++);
                Thread.sleep(INTERVAL);
            }
            return null;
        });
    }

    @Override
    public List<String> pause() throws InterruptedException, ExecutionException {
        sending = false;
        running.get();
        try {
            Load.patiently("all that is due has come")
                    .until(() -> reader.isDone() || (awaited.isEmpty() && schedules.count(TOPIC) == DISTANT));
        } catch (ConditionTimeoutException e) {
            problems.add("%d are pending where %d should be, and these never came: %s"
                    .formatted(schedules.count(TOPIC), DISTANT, awaited));
        }
        if (reader.isDone()) {
            reader.get();
        }
        copies.keySet().stream().limit(LOOKUPS).forEach(this::lookUp);
        copies.clear();
        return List.copyOf(problems);
    }

    @Override
    public void close() {
        sending = false;
        reading = false;
        threads.shutdownNow();
    }

    @Override
    public String toString() {
        return "%,d messages scheduled or prepared, %,d of them delivered and the others withdrawn"
                .formatted(sent, delivered.get());
    }

    private void send(int number) {
        String id = "reminder-" + number;
        boolean withdraws = number % 3 == 0;
        copies.put(id, 1);
        if (number % 5 == 0) {
            producer.prepare(id, Message.to(TOPIC).key(id).body(id).build()).join();
            awaited.put(id, Instant.now());
            if (withdraws) {
                withdraw(id, () -> schedules.rollBack(TOPIC, id));
            } else if (decide(() -> schedules.commit(TOPIC, id)) != ScheduleOutcome.DONE) {
                problems.add(id + " could not be committed");
            }
        } else {
            // The shortest delays race with the cancellation.
            Instant due = Instant.now().plusMillis(number % 11 * 400L);
            awaited.put(id, due);
            schedule(id, due);
            if (withdraws) {
                withdraw(id, () -> schedules.cancel(TOPIC, id));
            }
        }
    }

    private void schedule(String id, Instant due) {
        producer.send(Message.to(TOPIC)
                        .key(id)
                        .body(id)
                        .scheduleId(id)
                        .deliverAt(due)
                        .build())
                .join();
    }

    private void withdraw(String id, Callable<ScheduleOutcome> call) {
        ScheduleOutcome outcome = decide(call);
        if (outcome == ScheduleOutcome.DONE) {
            copies.put(id, 0);
            if (awaited.remove(id) == null) {
                problems.add(id + " was withdrawn after it had come");
            }
        } else if (outcome != ScheduleOutcome.ALREADY_DELIVERED) {
            problems.add("withdrawing " + id + " gave " + outcome);
        }
    }

    private static ScheduleOutcome decide(Callable<ScheduleOutcome> call) {
        return Load.patiently("a pending message is decided").until(call, _ -> true);
    }

    private void arrive(ReceivedMessage message) {
        Instant now = Instant.now();
        Instant due = awaited.get(message.bodyText());
        if (due != null && now.plus(CLOCK_SLACK).isBefore(due)) {
            problems.add("%s came at %s, before %s".formatted(message.bodyText(), now, due));
        }
        delivered.incrementAndGet();
        if (awaited.remove(message.bodyText()) == null) {
            problems.add(message.bodyText() + " came twice, a year early, or though it was withdrawn");
        }
    }

    private void lookUp(String id) {
        List<ReceivedMessage> found = Load.patiently("a lookup of " + id)
                .until(
                        () -> client.admin().findMessages(TOPIC, id.getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 10),
                        _ -> true);
        if (found.size() != copies.get(id)) {
            problems.add("a lookup finds %s %d times, not %d".formatted(id, found.size(), copies.get(id)));
        }
    }
}

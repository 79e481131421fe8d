package io.keelmq.it.soak;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.retention.Topics;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * A compacted topic, which a replay and lookups by key must find equal to a table in memory. Half of its keys are
 * written only at the start, so they have to survive every rewrite of the archive.
 */
final class Prices implements Load {
    private static final String TOPIC = "prices";
    private static final int KEYS = 200;
    private static final int LOOKUPS = 2;
    private static final Duration INTERVAL = Duration.ofMillis(100);

    private final KeelClient client;
    private final Producer producer;
    private final ExecutorService thread = Executors.newSingleThreadExecutor();
    /** The sending thread's, except during a pause. */
    private final Map<String, String> table = new HashMap<>();

    private Future<Void> running;
    private volatile boolean sending;
    private int sent;
    private int kept;
    private int lookups;

    Prices(KeelClient client) {
        this.client = client;
        client.admin().createTopic(TOPIC, 4, Retention.forever().withCompaction());
        producer = client.producer().sendTimeout(ProcessCluster.PATIENCE).build();
        while (sent < 2 * KEYS) {
            change(sent % KEYS);
        }
        producer.flush();
    }

    @Override
    public void resume() {
        sending = true;
        running = thread.submit(() -> {
            while (sending) {
                change(sent % (KEYS / 2));
                Thread.sleep(INTERVAL);
            }
            producer.flush();
            return null;
        });
    }

    @Override
    public List<String> pause() throws InterruptedException, ExecutionException {
        sending = false;
        running.get();
        List<ReceivedMessage> replay = Topics.drain(client.reader()
                .subscribe(TOPIC)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .gapPolicy(GapPolicy.STOP));
        kept = replay.size();
        List<String> problems = new ArrayList<>();
        for (int i = 0; i < KEYS; i++) {
            compare("a replay", key(i), replay, problems);
        }
        for (int i = 0; i < LOOKUPS; i++) {
            String key = key(lookups++ * 37 % KEYS);
            List<ReceivedMessage> found = Load.patiently("a lookup of " + key)
                    .until(
                            () -> client.admin()
                                    .findMessages(TOPIC, key.getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 1_000),
                            _ -> true);
            compare("a lookup", key, found, problems);
        }
        return problems;
    }

    /** As of the last pause. */
    boolean isMostlyCompacted() {
        return kept < sent / 2;
    }

    @Override
    public void close() {
        sending = false;
        thread.shutdownNow();
    }

    @Override
    public String toString() {
        return "%,d changes to %d compacted keys, %,d of them kept; %d lookups".formatted(sent, KEYS, kept, lookups);
    }

    private static String key(int number) {
        return "sku-" + number;
    }

    /** Every seventh is a tombstone. */
    private void change(int number) {
        Message.Builder message = Message.to(TOPIC).key(key(number));
        if (++sent % 7 == 0) {
            table.remove(key(number));
        } else {
            table.put(key(number), "price " + sent);
            message.body("price " + sent);
        }
        var _ = producer.send(message.build()); // the flush reports a failure
    }

    private void compare(String source, String key, List<ReceivedMessage> messages, List<String> problems) {
        String newest = messages.stream()
                .filter(message -> key.equals(message.keyText()))
                .reduce((one, other) -> other.offset() > one.offset() ? other : one)
                .filter(ReceivedMessage::hasBody)
                .map(ReceivedMessage::bodyText)
                .orElse(null);
        if (!Objects.equals(newest, table.get(key))) {
            problems.add("%s gives %s the value %s, not %s".formatted(source, key, newest, table.get(key)));
        }
    }
}

package io.keelmq.it.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.awaitility.core.ConditionFactory;

/** Reads a topic from its start, and notes when each message arrives. */
public final class Inbox implements AutoCloseable {
    public final List<ReceivedMessage> messages = new ArrayList<>();
    final Map<String, Long> arrivalMillis = new HashMap<>();
    private final KeelClient client;
    private final String topic;
    private final Reader reader;

    public Inbox(KeelClient client, String topic) {
        this.client = client;
        this.topic = topic;
        reader = client.reader().subscribe(topic).startFrom(Start.earliest()).build();
    }

    static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5));
    }

    /** Waits for so many messages, and returns their bodies. The topic must then hold no more. */
    public List<String> take(int count) {
        patiently().until(() -> {
            for (ReceivedMessage message : reader.poll(Duration.ofMillis(20))) {
                messages.add(message);
                arrivalMillis.put(message.bodyText(), System.currentTimeMillis());
            }
            return messages.size() >= count;
        });
        assertThat(client.admin().offsets(topic).stream()
                        .mapToLong(queue -> queue.end())
                        .sum())
                .isEqualTo(count);
        return messages.stream().map(ReceivedMessage::bodyText).toList();
    }

    @Override
    public void close() {
        reader.close();
    }
}

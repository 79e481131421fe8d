package io.keelmq.it.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import org.awaitility.core.ConditionFactory;

/** Messages whose bytes follow from their queue and offset, so that a reader can tell any wrong one. */
final class Numbered {
    private Numbered() {}

    static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5));
    }

    static Message message(String topic, int queue, long offset, int bytes) {
        return Message.to(topic).queue(queue).body(body(queue, offset, bytes)).build();
    }

    /** Sends the messages that should get these offsets, and checks that they do. */
    static void send(KeelClient keel, String topic, int queue, long from, long to, int bytes) {
        List<CompletableFuture<Receipt>> sent = new ArrayList<>();
        try (Producer producer =
                keel.producer().sendTimeout(ProcessCluster.PATIENCE).build()) {
            for (long offset = from; offset < to; offset++) {
                sent.add(producer.send(message(topic, queue, offset, bytes)));
            }
            for (int i = 0; i < sent.size(); i++) {
                assertThat(sent.get(i).join().offset()).isEqualTo(from + i);
            }
        }
    }

    /** The offsets of all that the topic holds now, from a start. */
    static List<Long> read(KeelClient keel, String topic, Start start) {
        try (Reader reader = keel.reader()
                .subscribe(topic)
                .startFrom(start)
                .until(Start.latest())
                .build()) {
            return drain(reader);
        }
    }

    static List<Long> drain(Reader reader) {
        List<Long> offsets = new ArrayList<>();
        patiently().until(() -> {
            offsets.addAll(poll(reader));
            return reader.isAtEnd();
        });
        return offsets;
    }

    static List<Long> poll(Reader reader) {
        List<Long> offsets = new ArrayList<>();
        for (ReceivedMessage message : reader.poll(Duration.ofMillis(200))) {
            assertThat(message.body()).isEqualTo(body(message.queue(), message.offset(), message.body().length));
            offsets.add(message.offset());
        }
        return offsets;
    }

    private static byte[] body(int queue, long offset, int bytes) {
        byte[] body = new byte[bytes];
        new SplittableRandom(((long) queue << 40) + offset).nextBytes(body);
        return body;
    }
}

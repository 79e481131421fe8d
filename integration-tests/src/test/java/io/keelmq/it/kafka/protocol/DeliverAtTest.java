package io.keelmq.it.kafka.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.kafka.RawKafka;
import io.keelmq.it.schedule.Inbox;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Kafka's clients schedule by a header. */
class DeliverAtTest {
    private static final String AT = "keelmq.deliver-at";

    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(shape -> shape.shards(1).set("kafka-listen", Clients.ANY_PORT));

    private final LocalCluster servers = CLUSTER.servers();

    @Test
    void theHeaderIsGoneOnDeliveryAndTheOthersAreAsTheyWere() throws Exception {
        CLUSTER.client().admin().createTopic("headers", 1);
        Clients clients = Clients.of(servers);
        long due = System.currentTimeMillis() + 500;
        List<Header> own = List.of(header("h", "1"), header("h", "2"), new RecordHeader("none", null));
        try (var producer = clients.producer()) {
            var record = new ProducerRecord<>("headers", 0, "k", "v", own);
            record.headers().add(header(AT, due));
            assertThat(producer.send(record).get().hasOffset()).isFalse();
        }
        try (var consumer = clients.consumer("g", "headers")) {
            List<ConsumerRecord<String, String>> records = new ArrayList<>();
            Clients.patiently().until(() -> {
                consumer.poll(Duration.ofMillis(50)).forEach(records::add);
                return !records.isEmpty();
            });
            assertThat(System.currentTimeMillis()).isGreaterThanOrEqualTo(due);
            assertThat(records.getFirst().headers()).containsExactlyElementsOf(own);
            assertThat(records.getFirst().key()).isEqualTo("k");
        }
    }

    @Test
    void aMixedBatchIsStoredOnceThoughItIsRepeatedToTheNextMaster() throws IOException {
        servers.awaitInSync();
        CLUSTER.client().admin().createTopic("mixed", 1);
        MemoryRecords mixed = MemoryRecords.withIdempotentRecords(
                Compression.gzip().build(),
                7,
                (short) 0,
                0,
                record("a"),
                record("soon", header(AT, Instant.now())),
                record("late", header(AT, Instant.now().plusSeconds(86_400)), header("keelmq.schedule-id", "late")),
                record("b"));
        try (RawKafka master = Clients.toMaster(servers, "mixed")) {
            assertThat(List.of(send(master, "mixed", mixed), send(master, "mixed", mixed)))
                    .containsOnly("-1");
        }
        String first = servers.master("s1");
        servers.stopBroker(first);
        servers.startBroker(first);
        try (RawKafka master = Clients.toMaster(servers, "mixed");
                Inbox inbox = new Inbox(CLUSTER.client(), "mixed")) {
            assertThat(send(master, "mixed", mixed)).isEqualTo("-1");
            assertThat(inbox.take(3)).containsExactly("a", "b", "soon");
            assertThat(send(master, "mixed", Clients.batch(Compression.NONE, 7, 0, 4, "c")))
                    .isEqualTo("3");
            assertThat(CLUSTER.client().schedules().reschedule("mixed", "late", Duration.ZERO))
                    .isEqualTo(ScheduleOutcome.DONE);
            assertThat(inbox.take(5)).endsWith("c", "late");
        }
    }

    @Test
    void aBadTimeOrIdOrATransactionRefusesTheWholeBatch() throws IOException {
        CLUSTER.client().admin().createTopic("bad", 1);
        Instant now = Instant.now();
        try (RawKafka master = Clients.toMaster(servers, "bad");
                Inbox inbox = new Inbox(CLUSTER.client(), "bad")) {
            assertThat(refusal(master, header(AT, "soon"))).contains("not a whole number");
            assertThat(refusal(master, header(AT, now.getEpochSecond()))).contains("not seconds");
            assertThat(refusal(master, header(AT, now.plus(Duration.ofDays(400)))))
                    .contains("past the limit");
            assertThat(refusal(master, header(AT, now), header("keelmq.schedule-id", "i".repeat(257))))
                    .contains("256 bytes");
            assertThat(refusal(
                            master,
                            MemoryRecords.withTransactionalRecords(
                                    Compression.NONE, 9, (short) 0, 0, record("x", header(AT, now)))))
                    .contains("a transaction may not schedule");
            assertThat(inbox.take(0)).isEmpty();
            assertThat(CLUSTER.client().schedules().count("bad")).isZero();
        }
    }

    private static String refusal(RawKafka master, Header... headers) {
        return refusal(master, MemoryRecords.withRecords(Compression.NONE, record("plain"), record("x", headers)));
    }

    private static String refusal(RawKafka master, MemoryRecords batch) {
        ProduceResponseData response = master.call(Clients.produce("bad", 0, batch), 8);
        assertThat(Clients.outcome(response)).isEqualTo("INVALID_RECORD");
        return response.responses()
                .iterator()
                .next()
                .partitionResponses()
                .getFirst()
                .errorMessage();
    }

    private static String send(RawKafka master, String topic, MemoryRecords batch) {
        return Clients.outcome(master.call(Clients.produce(topic, 0, batch), 8));
    }

    private static SimpleRecord record(String value, Header... headers) {
        return new SimpleRecord(1, null, value.getBytes(UTF_8), headers);
    }

    private static Header header(String name, Object value) {
        return new RecordHeader(name, value.toString().getBytes(UTF_8));
    }
}

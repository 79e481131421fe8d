package io.keelmq.it.schedule;

import static io.keelmq.client.ScheduleOutcome.ALREADY_CANCELLED;
import static io.keelmq.client.ScheduleOutcome.ALREADY_DELIVERED;
import static io.keelmq.client.ScheduleOutcome.DONE;
import static io.keelmq.client.ScheduleOutcome.UNKNOWN;
import static io.keelmq.it.cli.Shell.assertOneClearLine;
import static io.keelmq.it.schedule.Inbox.patiently;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Compression;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.PendingMessage;
import io.keelmq.client.PreparedResolver.Decision;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Schedules;
import io.keelmq.client.Transaction;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.retention.Topics;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Scheduled and prepared messages as a user sees them, on two shards. */
@Tag("slow")
class ScheduleTest {
    private static final Duration YEAR = Duration.ofDays(365);

    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(shape -> shape.set("store.segment-size", "1MiB"));

    private final KeelClient keel = CLUSTER.client();
    private final Schedules schedules = keel.admin().schedules();
    private String topic;
    private Producer producer;
    private Inbox inbox;

    @BeforeEach
    void open(TestInfo test) throws IOException {
        CLUSTER.servers().awaitInSync();
        topic = test.getTestMethod().orElseThrow().getName().toLowerCase(Locale.ROOT);
        keel.admin().createTopic(topic, 4);
        producer = keel.producer().compression(Compression.LZ4).build();
        inbox = new Inbox(keel, topic);
    }

    @AfterEach
    void close() {
        inbox.close();
        producer.close();
    }

    @Test
    void aMessageArrivesWholeAndNeverEarly() {
        long start = System.currentTimeMillis();
        for (int delay : new int[] {600, 1, 300, 0}) {
            var _ = producer.send(message("after " + delay)
                    .queue(0)
                    .deliverAfter(Duration.ofMillis(delay))
                    .build());
            var _ = producer.send(message("plain " + delay).queue(0).build());
        }
        Message full = message("at")
                .key("k")
                .tag("t")
                .header("h", "v")
                .deliverAt(Instant.ofEpochMilli(start + 500))
                .scheduleId("é")
                .build();
        assertThat(producer.send(full).join().offset()).isEqualTo(-1);
        send(message("past").deliverAt(Instant.EPOCH));

        inbox.take(10);
        assertThat(inbox.arrivalMillis.get("after 300")).isGreaterThanOrEqualTo(start + 300);
        assertThat(inbox.arrivalMillis.get("after 600")).isGreaterThanOrEqualTo(start + 600);
        assertThat(inbox.arrivalMillis.get("at")).isGreaterThanOrEqualTo(start + 500);
        ReceivedMessage at = inbox.messages.stream()
                .filter(it -> it.bodyText().equals("at"))
                .findFirst()
                .orElseThrow();
        assertThat(List.of(at.keyText(), at.tag(), at.headers().keySet())).containsExactly("k", "t", Set.of("h"));
    }

    @Test
    void everyChangeHasADefiniteAnswer() {
        for (String id : List.of("cancelled", "moved", "replaced")) {
            send(message(id).deliverAfter(YEAR).scheduleId(id));
        }
        send(message("replacement").deliverAfter(Duration.ZERO).scheduleId("replaced"));
        assertThat(List.of(
                        schedules.cancel(topic, "cancelled"),
                        schedules.cancel(topic, "cancelled"),
                        schedules.reschedule(topic, "cancelled", Duration.ZERO),
                        schedules.cancel(topic, "never"),
                        schedules.commit(topic, "moved"),
                        schedules.reschedule(topic, "moved", Instant.now().plusSeconds(86_400)),
                        schedules.reschedule(topic, "moved", Duration.ofMillis(1))))
                .containsExactly(DONE, DONE, ALREADY_CANCELLED, UNKNOWN, UNKNOWN, DONE, DONE);

        assertThat(inbox.take(2)).containsExactlyInAnyOrder("moved", "replacement");
        assertThat(List.of(schedules.cancel(topic, "moved"), schedules.reschedule(topic, "replaced", YEAR)))
                .containsOnly(ALREADY_DELIVERED);
        assertThat(schedules.count(topic)).isZero();
    }

    @Test
    void aCancellationThatRacesWithDeliveryTellsTheTruth() {
        List<String> delivered = new ArrayList<>();
        for (int i = 0; i < 40; i++) {
            send(message("m" + i).deliverAfter(Duration.ofMillis(i % 20)).scheduleId("m" + i));
            var outcome = schedules.cancel(topic, "m" + i);
            assertThat(outcome).isIn(DONE, ALREADY_DELIVERED);
            if (outcome == ALREADY_DELIVERED) {
                delivered.add("m" + i);
            }
        }
        assertThat(inbox.take(delivered.size())).containsExactlyInAnyOrderElementsOf(delivered);
    }

    @Test
    void aListingMergesTheShardsPagesInOrderOfTime() {
        Instant first = Instant.ofEpochSecond(Instant.now().getEpochSecond() + 86_400);
        List<String> ids = IntStream.range(0, 1_200).mapToObj(i -> "id-" + i).toList();
        for (int i = ids.size() - 1; i >= 0; i--) {
            var _ = producer.send(message("x".repeat(i))
                    .deliverAt(first.plusSeconds(i))
                    .scheduleId(ids.get(i))
                    .build());
        }
        producer.flush();

        List<PendingMessage> all = schedules.list(topic, 5_000);
        assertThat(all).extracting(PendingMessage::id).isEqualTo(ids);
        assertThat(all.getLast().bodyBytes()).isEqualTo(1_199);
        assertThat(all.getLast().bodyStart()).hasSize(1_024);
        assertThat(schedules.list(topic, first.plusSeconds(7), 2))
                .extracting(PendingMessage::id)
                .containsExactly("id-7", "id-8");
        assertThat(schedules.count(topic)).isEqualTo(ids.size());
    }

    @Test
    void badInputIsRefusedAndNothingIsStored() {
        assertRefused(message("x").deliverAfter(Duration.ofDays(367)), "past the limit of 366 days");
        assertRefused(message("x").deliverAt(Instant.MAX), "past the limit of 366 days");
        assertRefused(message("x").deliverAfter(YEAR).scheduleId("i".repeat(257)), "1 to 256 bytes");
        assertRefused(message("x").scheduleId("alone"), "a delivery time or a delay");
        try (Transaction transaction = producer.beginTransaction()) {
            transaction.send(message("x").deliverAfter(YEAR).build());
            assertThatThrownBy(transaction::commit).hasMessageContaining("a transaction may not schedule");
        }
        send(message("kept").deliverAfter(YEAR).scheduleId("kept"));
        assertThatThrownBy(() -> schedules.reschedule(topic, "kept", Duration.ofDays(400)))
                .isInstanceOf(InvalidRequestException.class)
                .hasMessageContaining("past the limit");

        assertThat(schedules.list(topic, 10)).extracting(PendingMessage::id).containsExactly("kept");
        assertThat(inbox.take(0)).isEmpty();
    }

    @Test
    void aPreparedMessageWaitsForADecisionFromWhicheverClient() {
        try (KeelClient gone = KeelClient.connect(CLUSTER.nameserverAddress())) {
            Producer first = gone.producer().build();
            for (String id : List.of("own", "dropped", "yes", "no", "unsure")) {
                first.prepare(id, message(id).build()).join();
            }
            assertThat(inbox.take(0)).isEmpty();
            assertThat(List.of(
                            gone.schedules().commit(topic, "own"),
                            gone.schedules().commit(topic, "own"),
                            gone.schedules().rollBack(topic, "own"),
                            gone.schedules().rollBack(topic, "dropped"),
                            gone.schedules().commit(topic, "dropped")))
                    .containsExactly(DONE, DONE, ALREADY_DELIVERED, DONE, ALREADY_CANCELLED);
        }
        Set<String> asked = ConcurrentHashMap.newKeySet();
        try (var _ = schedules.resolvePrepared(topic, Duration.ofMillis(50), (id, message) -> {
            if (asked.add(id)) {
                throw new IOException("the database is down");
            }
            return switch (new String(message.bodyStart(), UTF_8)) {
                case "yes" -> Decision.COMMIT;
                case "no" -> Decision.ROLL_BACK;
                default -> Decision.NOT_YET;
            };
        })) {
            patiently().until(() -> schedules.listPrepared(topic, 10).size() == 1);
        }
        assertThat(inbox.take(2)).containsExactlyInAnyOrder("own", "yes");
        patiently()
                .until(() -> gauge("keelmq.schedule.prepared.messages") == 1
                        && gauge("keelmq.schedule.prepared.age.seconds") >= 1);

        Shell shell = new Shell(CLUSTER.nameserverAddress());
        assertThat(shell.run("schedule list --prepared " + topic).succeeded().out())
                .contains("unsure");
        shell.run("schedule commit --id unsure " + topic).succeeded();
        assertThat(inbox.take(3)).endsWith("unsure");
    }

    @Test
    void theCommandsScheduleListAndCancel() {
        Shell shell = new Shell(CLUSTER.nameserverAddress());
        shell.run("produce " + topic + " --delay 30d --schedule-id a --key k", "one\n")
                .succeeded();
        shell.run(
                        "produce " + topic + " --schedule-id b --deliver-at "
                                + Instant.now().plus(YEAR),
                        "two\n")
                .succeeded();
        assertThat(shell.run("schedule list --json " + topic).succeeded().json().findValuesAsText("id"))
                .containsExactly("a", "b");

        shell.run("schedule cancel --id a " + topic).succeeded();
        shell.run("schedule reschedule --id b --delay 1ms " + topic).succeeded();
        assertThat(inbox.take(1)).containsExactly("two");
        assertOneClearLine(shell.run("schedule cancel --id b " + topic), "already delivered");
        assertOneClearLine(shell.run("schedule cancel --id c " + topic), "unknown");
        assertOneClearLine(shell.run("produce " + topic + " --delay 400d", "x\n"), "366 days");
        assertOneClearLine(shell.run("produce " + topic + " --deliver-at 15m", "x\n"), "--delay");
        assertOneClearLine(shell.run("produce " + topic + " --schedule-id c", "x\n"), "--delay");
        assertThat(schedules.count(topic)).isZero();
    }

    @Test
    void aPurgeRemovesTheBodiesOfCancelledMessagesAndDeletedTopicsAndKeepsTheRest() throws IOException {
        keel.admin().createTopic("doomed", 4);
        for (int queue = 0; queue < 4; queue++) {
            send(Message.to("doomed").queue(queue).body("SECRET-deleted").deliverAfter(YEAR));
            producer.prepare(
                            "p",
                            Message.to("doomed")
                                    .queue(queue)
                                    .body("SECRET-prepared")
                                    .build())
                    .join();
        }
        send(message("SECRET-cancelled").deliverAfter(YEAR).scheduleId("cancelled"));
        send(message("survivor").deliverAfter(YEAR).scheduleId("survivor"));
        schedules.cancel(topic, "cancelled");
        keel.admin().deleteTopic("doomed");
        Path data = CLUSTER.directory();
        assertThat(Topics.filesWith(data, "SECRET-")).isNotEmpty();

        patiently().until(() -> gauge("keelmq.schedule.prepared.messages") == 0);
        keel.admin().clusterStatus().shards().forEach(shard -> keel.admin().purgeShard(shard.name()));

        patiently()
                .ignoreExceptionsInstanceOf(IOException.class)
                .until(() -> Topics.filesWith(data, "SECRET-").isEmpty());
        assertThat(schedules.reschedule(topic, "survivor", Duration.ZERO)).isEqualTo(DONE);
        assertThat(inbox.take(1)).containsExactly("survivor");
    }

    private static double gauge(String name) throws IOException {
        double sum = 0;
        for (String shard : List.of("s1", "s2")) {
            sum += CLUSTER.servers()
                    .broker(CLUSTER.servers().master(shard))
                    .metrics()
                    .get(name)
                    .gauge()
                    .value();
        }
        return sum;
    }

    private void assertRefused(Message.Builder message, String why) {
        assertThatThrownBy(() -> send(message))
                .cause()
                .isInstanceOf(InvalidRequestException.class)
                .hasMessageContaining(why);
    }

    private Message.Builder message(String body) {
        return Message.to(topic).body(body);
    }

    private void send(Message.Builder message) {
        producer.send(message.build()).join();
    }
}

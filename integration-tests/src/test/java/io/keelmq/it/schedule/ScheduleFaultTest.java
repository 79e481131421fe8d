package io.keelmq.it.schedule;

import static io.keelmq.it.schedule.Inbox.patiently;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Retention;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.Scratch;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A pair of broker processes whose log keeps almost nothing, and which deliver slowly enough to be killed at it. */
@Tag("slow")
class ScheduleFaultTest {
    private static final Duration YEAR = Duration.ofDays(365);
    private static ProcessCluster cluster;

    private final KeelClient keel = cluster.client();

    @BeforeAll
    static void start() {
        cluster = ProcessCluster.builder()
                .set("store.segment-size", "1MiB")
                .set("store.hot-window", "2MiB")
                .set("store.retention-age", "1s")
                .set("schedule.max-rate", 500)
                .start();
    }

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @Test
    void eachMessageArrivesOnceThoughMastersAreKilledWhileTheyDeliver() {
        cluster.awaitInSync();
        keel.admin().createTopic("burst", 4, Retention.forever());
        List<String> bodies = IntStream.range(0, 3_000).mapToObj(i -> "m" + i).toList();
        Instant due = Instant.now().plusSeconds(1);
        try (Producer producer =
                        keel.producer().sendTimeout(ProcessCluster.PATIENCE).build();
                Inbox inbox = new Inbox(keel, "burst")) {
            bodies.forEach(body -> {
                var _ = producer.send(Message.to("burst")
                        .body(body)
                        .deliverAt(due)
                        .scheduleId(body)
                        .build());
            });
            for (int kills = 1; kills <= 2; kills++) {
                long left = bodies.size() - kills * 500L;
                producer.flush();
                patiently().until(() -> keel.schedules().count("burst") <= left);
                Node master = cluster.master("s1");
                master.kill();
                master.start();
                cluster.awaitInSync();
            }
            assertThat(inbox.take(bodies.size())).containsExactlyInAnyOrderElementsOf(bodies);
        }
        assertThat(keel.schedules().count("burst")).isZero();
    }

    @Test
    void aPendingMessageOutlivesItsSegmentTheIndexAndAnEmptiedReplica() throws IOException {
        cluster.awaitInSync();
        keel.admin().createTopic("late", 1, Retention.forever());
        keel.admin().createTopic("filler", 1);
        try (Producer producer =
                keel.producer().sendTimeout(ProcessCluster.PATIENCE).build()) {
            for (String id : List.of("kept", "cancelled")) {
                producer.send(Message.to("late")
                                .body(id)
                                .deliverAfter(YEAR)
                                .scheduleId(id)
                                .build())
                        .join();
            }
            producer.prepare("prepared", Message.to("late").body("prepared").build())
                    .join();
            assertThat(keel.schedules().cancel("late", "cancelled")).isEqualTo(ScheduleOutcome.DONE);
            for (int i = 0; i < 30; i++) {
                producer.send(Message.to("filler").body(new byte[100_000]).build())
                        .join();
            }
        }
        Node master = cluster.master("s1");
        patiently()
                .until(() -> master.metrics().sum("keelmq_schedule_carried_bytes_total") > 0
                        && cluster.status("s1").brokers().stream().allMatch(broker -> broker.logStart() > 2 << 20));

        Node refilled = cluster.slave("s1");
        refilled.terminate();
        refilled.wipe().start();
        cluster.awaitInSync();
        master.terminate();
        assertThat(keel.schedules().commit("late", "prepared")).isEqualTo(ScheduleOutcome.DONE);

        new Scratch(master.directory().resolve("consumequeue")).close();
        master.start();
        cluster.awaitInSync();
        refilled.terminate();
        assertThat(keel.schedules().listPrepared("late", 10)).isEmpty();
        assertThat(keel.schedules().list("late", 10)).extracting(it -> it.id()).containsExactly("kept");
        assertThat(keel.schedules().reschedule("late", "kept", Duration.ZERO)).isEqualTo(ScheduleOutcome.DONE);
        try (Inbox inbox = new Inbox(keel, "late")) {
            assertThat(inbox.take(2)).containsExactly("prepared", "kept");
        }
        refilled.start();
    }
}

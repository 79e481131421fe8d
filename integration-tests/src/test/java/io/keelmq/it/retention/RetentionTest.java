package io.keelmq.it.retention;

import static io.keelmq.it.retention.Topics.patiently;
import static io.keelmq.it.retention.Topics.words;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Admin;
import io.keelmq.client.ClusterStatus;
import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.Message;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.SharedCluster;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What expires, and what does not, on a pair whose own retention is two seconds. */
class RetentionTest {
    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(shape ->
            shape.shards(1).replicas(2).set("store.segment-size", "1MiB").set("store.retention-age", "2s"));

    private final Topics topics = new Topics(CLUSTER.client());
    private final Admin admin = topics.admin;

    @AfterEach
    void close() {
        topics.close();
    }

    @Test
    @Tag("slow")
    void eachTopicHasItsOwnAgeWhichChangesWhileItRuns() {
        admin.createTopic("long", 1, Retention.of(Duration.ofHours(1)));
        admin.createTopic("shortened", 1, Retention.forever());
        topics.send("long", 100);
        topics.send("shortened", 100);
        awaitTheLogHasMovedOn();
        assertThat(topics.read("shortened")).isEqualTo(words("shortened", 0, 100));

        admin.setRetention("shortened", Retention.of(Duration.ofSeconds(1)));
        patiently().until(() -> topics.earliest("shortened") == 100);
        admin.setRetention("shortened", Retention.forever());
        topics.send("shortened", 1);

        assertThat(topics.read("shortened")).isEqualTo(words("shortened", 100, 101));
        assertThat(admin.getMessage("shortened", 0, 99)).isEmpty();
        assertThat(topics.read("long")).isEqualTo(words("long", 0, 100));
    }

    @Test
    @Tag("slow")
    void aStoppedGroupHoldsWhatItHasNotReadUntilItHas() {
        admin.createTopic("held", 1);
        joinAndLeave("holder", "held");
        topics.send("held", 50);
        awaitTheLogHasMovedOn();
        patiently()
                .untilAsserted(() -> assertThat(admin.describeGroup("holder").queues())
                        .extracting(GroupStatus.Queue::lagMessages, GroupStatus.Queue::heldMessages)
                        .containsExactly(Tuple.tuple(50L, 50L)));

        List<String> handled = new CopyOnWriteArrayList<>();
        try (Consumer _ = consumer("holder", "held").start(message -> handled.add(Topics.wordOf(message)))) {
            patiently().until(() -> topics.earliest("held") == 50);
        }
        assertThat(handled).isEqualTo(words("held", 0, 50));
        assertThat(admin.describeGroup("holder").missedMessages()).isZero();
    }

    @Test
    @Tag("slow")
    void aPrefixHoldsATopicThatItsGroupHasNeverSeenUntilTheGroupIsDeleted() {
        CLUSTER.client()
                .consumer("tenants")
                .subscribePrefix("tenant.")
                .startPolling()
                .close();
        admin.createTopic("tenant.new", 1);
        topics.send("tenant.new", 5);
        awaitTheLogHasMovedOn();
        assertThat(topics.read("tenant.new")).hasSize(5);

        admin.deleteGroup("tenants");
        patiently().until(() -> topics.earliest("tenant.new") == 5);
    }

    @Test
    void onlyTheOwnersLimitsDropWhatIsUnreadAndTheGroupIsToldHowMuch() {
        admin.createTopic("dropped", 1, Retention.DEFAULT.withDropUnread());
        admin.createTopic("sized", 1, Retention.forever().withMaxBytes(100L * Topics.BODY_BYTES));
        joinAndLeave("late", "dropped", "sized");
        topics.send("dropped", 30);
        topics.send("sized", 300);

        patiently().untilAsserted(() -> {
            assertThat(topics.earliest("dropped")).isEqualTo(30);
            assertThat(topics.earliest("sized")).isBetween(180L, 220L);
            assertThat(admin.describeGroup("late").missedMessages()).isEqualTo(30 + topics.earliest("sized"));
        });
        assertThat(topics.read("sized")).endsWith(Topics.word("sized", 299));
    }

    @Test
    @Tag("slow")
    void aDeadLetterStaysUntilItIsDiscarded() {
        admin.createTopic("poisoned", 1);
        try (Consumer _ = consumer("picky", "poisoned").start(_ -> {
            throw new DeadLetterException("no such customer");
        })) {
            topics.send("poisoned", 2);
            patiently().until(() -> topics.earliest("poisoned") == 2);
        }
        awaitTheLogHasMovedOn();
        assertThat(admin.deadLetters("picky", 10)).hasSize(2);
        assertThat(admin.describeGroup("picky").deadLetters()).isEqualTo(2);

        assertThat(admin.discard("picky", 1)).isOne();
        patiently().until(() -> topics.earliest("dlq.picky") == 1);
        assertThat(admin.deadLetters("picky", 10)).hasSize(1);
    }

    @Test
    void aCompactedTopicKeepsEachKeysNewestValueAtItsOffset() {
        admin.createTopic("table", 1, Retention.DEFAULT.withCompaction());
        for (int i = 0; i < 1_000; i++) {
            var _ = topics.producer.send(
                    topics.next("table").key(i == 3 ? "once" : "key-" + i % 4).build());
        }
        var _ = topics.producer.send(Message.to("table").key("key-1").build());
        topics.producer.send(Message.to("table").key("empty").body("").build()).join();

        admin.purgeShard("s1");

        assertThat(Topics.drain(topics.reader("table")))
                .extracting(ReceivedMessage::offset, ReceivedMessage::hasBody, Topics::wordOf)
                .containsExactly(
                        Tuple.tuple(3L, true, "<table#3>"),
                        Tuple.tuple(996L, true, "<table#996>"),
                        Tuple.tuple(998L, true, "<table#998>"),
                        Tuple.tuple(999L, true, "<table#999>"),
                        Tuple.tuple(1_000L, false, ""),
                        Tuple.tuple(1_001L, true, ""));
        assertThat(topics.gaps).isEmpty();
        assertThat(admin.getMessage("table", 0, 4)).isEmpty();
        try (Consumer _ = consumer("mirror", "table").start(_ -> {})) {
            patiently()
                    .untilAsserted(
                            () -> assertThat(admin.describeGroup("mirror").queues())
                                    .extracting(GroupStatus.Queue::offset)
                                    .containsExactly(1_002L));
        }
        assertThatThrownBy(() -> admin.expandTopic("table", 2)).hasMessageContaining("compacted");
    }

    private static Consumer.Builder consumer(String group, String... subscribed) {
        return CLUSTER.client().consumer(group).subscribe(subscribed).startFrom(Start.earliest());
    }

    private void joinAndLeave(String group, String... subscribed) {
        try (PollingConsumer member = consumer(group, subscribed).startPolling()) {
            patiently()
                    .until(() -> member.poll(Duration.ofMillis(10)).isEmpty()
                            && member.assignment().size() == subscribed.length);
        }
    }

    /** Until no replica's log holds anything that has been sent so far. */
    private void awaitTheLogHasMovedOn() {
        long end =
                brokers().stream().mapToLong(ClusterStatus.Broker::logEnd).max().orElseThrow();
        String ballast = "ballast-" + UUID.randomUUID();
        admin.createTopic(ballast, 1);
        topics.send(ballast, 300);
        patiently()
                .until(() -> topics.earliest(ballast) == 300
                        && brokers().stream().allMatch(broker -> broker.logStart() > end + 200L * Topics.BODY_BYTES));
    }

    private List<ClusterStatus.Broker> brokers() {
        return admin.clusterStatus().shards().getFirst().brokers();
    }
}

package io.keelmq.it.console;

import static com.microsoft.playwright.assertions.PlaywrightAssertions.assertThat;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.microsoft.playwright.Download;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Admin;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Retention;
import io.keelmq.client.ShardInfo;
import io.keelmq.client.Start;
import io.keelmq.client.TransactionInfo;
import io.keelmq.client.UserInfo;
import io.keelmq.console.Console;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** An operator's jobs, in a real browser, on two shards with authentication. It leaves screenshots in {@code target}. */
@Tag("slow")
@NeedsTools("chromium")
@Timeout(value = 6, unit = TimeUnit.MINUTES)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ConsoleTest {
    private static final String SECRET = "the-long-secret-of-the-console-test";
    private static final String HOSTILE = "\"'><img src=x onerror=alert(1)><script>alert(2)</script>";

    @RegisterExtension
    static final SharedCluster CLUSTER = new SharedCluster(cluster -> cluster.set("cluster-secret", SECRET)
            .set("store.segment-size", "4MiB")
            .set("store.hot-window", "8MiB")
            .set("kafka-listen", "127.0.0.1:0"));

    private static Console console;
    private static Chromium chromium;
    private static Tab tab;
    private static Admin admin;
    private static Producer producer;

    @BeforeAll
    static void start() throws IOException {
        admin = CLUSTER.client().admin();
        producer =
                CLUSTER.client().producer().sendTimeout(ProcessCluster.PATIENCE).build();
        console = Console.start(
                Console.Access.loopback(0),
                () -> CLUSTER.servers().connection().connectTimeout(ProcessCluster.PATIENCE));
        chromium = new Chromium();
        tab = chromium.open(console.url()).go("/").logIn("admin", SECRET);
    }

    @AfterEach
    void noScriptFailedOrWasInjected() {
        assertThat(tab.faults).isEmpty();
        assertThat(tab.page.locator("main img, main script").count()).isZero();
    }

    @AfterAll
    static void stop() {
        try (var _ = console;
                var _ = chromium) {}
    }

    @Test
    @Order(1)
    void anEmptyClusterSaysSoAndAMissingThingIsNamed() {
        tab.follow("Topics")
                .sees("No topics yet")
                .follow("Groups")
                .sees("No groups yet")
                .follow("Users")
                .sees("No users yet");
        tab.follow("Transactions").sees("No open transactions");
        tab.go("/topic?topic=nothing")
                .sees("Not found", "nothing")
                .go("/group?group=nobody")
                .sees("nobody");
        tab.go("/no/such/page").sees("There is no such page");
    }

    @Test
    @Order(2)
    void thePageCacheShowsEachGroupsPlaceAndTheReplicaThatServesIt() {
        admin.createTopic("clicks", 1);
        CLUSTER.client()
                .consumer("warehouse")
                .subscribe("clicks")
                .startFrom(Start.earliest())
                .startPolling()
                .close();
        IntStream.range(0, 100).forEach(_ -> send(Message.to("clicks").body(new byte[256 << 10])));
        String shard = admin.describeTopic("clicks").placements().getFirst().shard();
        try (PollingConsumer replay = CLUSTER.client()
                .consumer("replay")
                .subscribe("clicks")
                .startFrom(Start.earliest())
                .bufferBytes(1 << 20)
                .startPolling()) {
            await().atMost(ProcessCluster.PATIENCE)
                    .pollInSameThread()
                    .until(() -> !replay.poll(Duration.ofSeconds(1)).isEmpty());
            tab.go("/cache");
            assertThat(tab.page.locator(".place:has-text('warehouse')"))
                    .containsText(Pattern.compile("100 messages and 25.* MiB behind, in the cold part.*nobody"));
            assertThat(tab.page.locator(".place:has-text('replay')"))
                    .containsText(Pattern.compile("served by " + shard + "-. \\(slave, 1 queue\\)"));
            assertThat(tab.page.locator("[aria-label='Shard " + shard + "'] .regions .cold"))
                    .hasText(Pattern.compile("cold 17.* MiB"));
            assertThat(tab.photograph("cache")).isZero();
        }
        tab.follow("warehouse").sees("No consumer is running", "100 waiting messages");
    }

    @Test
    void aTopicIsCreatedChangedAndDeleted() {
        tab.go("/topics")
                .follow("Create topic")
                .fill("Name", "no spaces")
                .fill("Queues", "3")
                .press("Create")
                .sees("no spaces");
        assertThat(tab.page.getByLabel("Queues")).hasValue("3");
        tab.fill("Name", "invoices")
                .fill("Keep for", "36h")
                .press("Create")
                .sees("Created topic invoices", "1d12h", "No messages here");
        tab.follow("Expand")
                .sees("cannot be undone")
                .fill("Queues in all", "60")
                .press("Expand")
                .sees("60 queues");
        tab.follow("Queues").sees("1 to 50 of 60").follow("Next").sees("51 to 60 of 60");
        tab.follow("Retention")
                .fill("Largest size", "2GiB")
                .press("Set retention")
                .sees("up to 2 GiB");
        assertThat(admin.describeTopic("invoices").retention())
                .isEqualTo(Retention.of(Duration.ofHours(36)).withMaxBytes(2L << 30));

        tab.follow("Delete")
                .sees("Every message in its 60 queues")
                .press("Delete the topic")
                .sees("Type the topic's name to delete it");
        assertThat(admin.listTopics("invoices")).hasSize(1);
        tab.fill("Type the topic's name", "invoices").press("Delete the topic").sees("Deleted topic invoices");
        assertThat(admin.listTopics("invoices")).isEmpty();
    }

    @Test
    void topicsAreSearchedAsOneTypesAndPaged() {
        admin.createTopics(
                IntStream.range(100, 220).boxed().collect(Collectors.toMap(i -> "tenant-" + i + "-Events", _ -> 1)));
        tab.go("/topics").page.keyboard().press("/");
        tab.page.keyboard().insertText("-events");
        assertThat(tab.page).hasURL(Pattern.compile("search=-events$"));
        assertThat(tab.page.locator("tbody .name").first()).hasText("tenant-100-Events");
        tab.follow("Next").follow("Next");
        assertThat(tab.texts("tbody .name")).hasSize(20).startsWith("tenant-200-Events");
        tab.fill("Search topics", HOSTILE).sees("No topic matches");
    }

    @Test
    void browsingShowsEachMessageOnceInEitherDirectionFromASlave() {
        admin.createTopic("steps", 3);
        List<String> sent =
                IntStream.range(0, 130).mapToObj(i -> "step " + i + ";").toList();
        IntStream.range(0, sent.size())
                .forEach(i -> send(Message.to("steps").queue(i < 70 ? 0 : i % 3).body(sent.get(i))));

        for (String from : List.of("newest", "oldest")) {
            tab.go("/topic?topic=steps").choose("from", from).press("Show");
            assertThat(tab.texts("#coverage").getFirst()).contains("from s1-b, s2-b");
            List<String> shown = new ArrayList<>(tab.texts("summary"));
            while (tab.page.getByText("Next").count() > 0) {
                shown.addAll(tab.follow("Next").texts("summary"));
            }
            assertThat(shown).containsExactlyInAnyOrderElementsOf(sent);
        }
        tab.choose("from", "offset")
                .fill("Offset", "68")
                .fill("Queue", "0")
                .press("Show")
                .sees("queue 0 from 68 to 89");
        assertThat(tab.texts("summary")).startsWith("step 68;", "step 69;", "step 72;");
        tab.go("/topic?topic=steps")
                .fill("Key or body contains", "p 7;")
                .press("Show")
                .sees("Read 130 messages");
        assertThat(tab.texts("summary")).containsExactly("step 7;");
        tab.go("/topic?topic=steps")
                .choose("from", "time")
                .fill("Time, in UTC", "2020-01-01T00:00")
                .press("Show")
                .sees("step 0;");
        tab.fill("Time, in UTC", "2999-01-01T00:00").press("Show").sees("No messages here");
    }

    @Test
    void whatIsSentIsTailedAndShownAsJsonTextOrBytes() throws IOException {
        admin.createTopic("notes", 1);
        tab.go("/topic?topic=notes").follow("Live tail").sees("Waiting for messages");
        send(Message.to("notes")
                .key(HOSTILE)
                .tag(HOSTILE)
                .header(HOSTILE, HOSTILE)
                .body(HOSTILE + "\u202e"));
        tab.sees(HOSTILE + "\\u202e");
        send(Message.to("notes").body("and another"));
        tab.sees("and another");

        tab.follow("Send a message")
                .fill("Key", "n-1")
                .fill("Body", "{\"sum\":1.50,\n\"of\":[]}")
                .fill("Headers", "by: me")
                .press("Send")
                .sees("at offset 2");
        ReceivedMessage stored = admin.getMessage("notes", 0, 2).orElseThrow();
        assertThat(stored.bodyText()).isEqualTo("{\"sum\":1.50,\n\"of\":[]}");
        assertThat(stored.headers().get("by")).asString().isEqualTo("me");
        assertThat(tab.follow("2").texts("pre")).containsExactly("{\n  \"sum\": 1.50,\n  \"of\": []\n}");

        tab.follow("notes")
                .follow("Send a message")
                .choose("encoding", "hex")
                .fill("Body", "00 ff 41")
                .press("Send")
                .follow("3")
                .sees("00 ff 41", "..A", "binary");
        Download download =
                tab.page.waitForDownload(() -> tab.page.getByText("Download").click());
        assertThat(Files.readAllBytes(download.path())).containsExactly(0, -1, 'A');
        assertThat(tab.follow("notes").photograph("messages")).isZero();
        tab.follow("0").sees(HOSTILE);
    }

    @Test
    void aStuckGroupShowsWhoWhatAndWhyAndItsLettersAreDealtWith() {
        admin.createTopic("orders", 1);
        List.of("first", HOSTILE, "bad-1", "bad-2", "last")
                .forEach(body -> send(Message.to("orders").key(body).body(body)));
        List<String> handled = new CopyOnWriteArrayList<>();
        AtomicBoolean mended = new AtomicBoolean();
        try (var _ = CLUSTER.client()
                .consumer("billing")
                .label("<b>host-7</b>")
                .subscribe("orders")
                .startFrom(Start.earliest())
                .start(message -> {
                    if (message.bodyText().equals(HOSTILE) && !mended.get()) {
                        throw new IllegalStateException("no rate for " + HOSTILE);
                    } else if (message.bodyText().startsWith("bad")) {
                        throw new DeadLetterException("refused " + HOSTILE);
                    }
                    handled.add(message.bodyText());
                })) {
            tab.go("/groups")
                    .follow("billing")
                    .sees("Why is this group behind?", "orders/0 is stuck at offset 1", "no rate for " + HOSTILE);
            assertThat(tab.page.locator(".evidence")).containsText("<b>host-7</b>");
            assertThat(tab.page.locator(".evidence pre").last()).hasText(HOSTILE);
            assertThat(tab.page.locator("#chart-lag canvas")).isVisible();
            assertThat(tab.photograph("group")).isZero();

            tab.go("/topic?topic=orders")
                    .follow("Find by key")
                    .fill("Key", HOSTILE)
                    .press("Find")
                    .sees("Queue 0, offset 1", "billing", "stuck after");
            assertThat(tab.photograph("find")).isZero();
            tab.follow("billing")
                    .follow("Skip this message")
                    .sees("becomes a dead letter")
                    .press("Skip the message")
                    .sees("Skipped offset 1", "It is up to date");
            tab.follow("Dead letters").sees("3 dead letters", "skipped by an operator", "refused " + HOSTILE);
            assertThat(tab.photograph("letters")).isZero();

            mended.set(true);
            tab.page.locator("[name=id]").first().check();
            tab.press("Redrive ticked")
                    .sees("Redrive 1 dead letter")
                    .press("Redrive")
                    .sees("Redrove 1", "2 dead letters");
            await().atMost(ProcessCluster.PATIENCE).until(() -> handled.contains(HOSTILE));
            tab.follow("Discard all").sees("never handle them").press("Discard").sees("Discarded 2", "No dead letters");
            assertThat(handled).containsExactly("first", "last", HOSTILE);
        }
    }

    @Test
    void aKafkaGroupOfAnyNameIsResetAfterAPreviewAndDeleted() {
        String group = "../a b&c=" + HOSTILE;
        admin.createTopic("events", 1);
        IntStream.range(0, 10).forEach(_ -> send(Message.to("events").body("e")));

        try (var consumer = new KafkaConsumer<>(
                kafka("group.id", group), new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.commitSync(Map.of(new TopicPartition("events", 0), new OffsetAndMetadata(4)));
        }
        await().atMost(ProcessCluster.PATIENCE)
                .ignoreExceptions()
                .until(() -> !admin.describeGroup(group).queues().isEmpty());

        tab.go("/groups").sees(group + " Kafka").follow(group).sees("No consumer is running", "6 waiting messages");
        tab.follow("Reset offsets")
                .choose("to", "earliest")
                .press("Preview")
                .sees("4 messages will be handled again", "events/0");
        assertThat(admin.describeGroup(group).queues().getFirst().offset()).isEqualTo(4);
        tab.press("Reset the group").sees("10 waiting messages");
        tab.follow("Delete").press("Delete the group").sees("Deleted group " + group);
        assertThat(admin.listGroups()).noneMatch(left -> left.name().equals(group));
    }

    @Test
    void aGroupThatWaitsForATransactionSaysSoAndGoesOnWhenThatIsAborted() throws Exception {
        admin.createTopic("transfers", 1);
        List<String> handled = new CopyOnWriteArrayList<>();
        try (var abandoning = new KafkaProducer<>(
                        kafka("transactional.id", HOSTILE), new StringSerializer(), new StringSerializer());
                var _ = CLUSTER.client()
                        .consumer("ledger")
                        .subscribe("transfers")
                        .startFrom(Start.earliest())
                        .start(message -> handled.add(message.bodyText()))) {
            abandoning.initTransactions();
            abandoning.beginTransaction();
            abandoning
                    .send(new ProducerRecord<>("transfers", "never committed"))
                    .get();
            send(Message.to("transfers").body("behind it"));

            tab.go("/group?group=ledger").sees("An open transaction holds back transfers/0");
            tab.follow("Transactions").sees(HOSTILE, "open", "kafka");
            assertThat(tab.photograph("transactions")).isZero();
            tab.follow("Abort");
            abandoning.abortTransaction();
            abandoning.beginTransaction();
            abandoning.send(new ProducerRecord<>("transfers", "its successor")).get();
            tab.press("Abort the transaction").sees("has ended since it was listed");
            assertThat(admin.listTransactions()).anyMatch(open -> open.state() == TransactionInfo.State.OPEN);

            tab.follow("Cancel")
                    .follow("Abort")
                    .press("Abort the transaction")
                    .sees("Aborted transaction " + HOSTILE, "No open transactions");
            tab.go("/group?group=ledger").sees("It is up to date");
            assertThat(handled).containsExactly("behind it");
            tab.go("/topic?topic=transfers").sees("behind it");
            assertThat(tab.texts("summary")).hasSize(1);
        }
    }

    @Test
    void scheduledAndPreparedMessagesAreListedAndDecided() {
        admin.createTopic("timeouts", 1);
        tab.go("/topic?topic=timeouts")
                .follow("Send a message")
                .fill("Body", "too late")
                .fill("Deliver after", "2d")
                .fill("Schedule id", HOSTILE);
        tab.press("Send").sees("Scheduled a message", HOSTILE, "too late", "1 message in all");
        assertThat(tab.photograph("scheduled")).isZero();
        tab.follow("Cancel")
                .sees("never be delivered")
                .press("Cancel the message")
                .sees("No scheduled messages");
        assertThat(admin.schedules().count("timeouts")).isZero();

        producer.prepare("p-1", Message.to("timeouts").body("undone").build()).join();
        tab.follow("Prepared")
                .sees("undone")
                .follow("Roll back")
                .press("Roll back the message")
                .sees("No prepared messages");
        producer.prepare("p-2", Message.to("timeouts").body("done").build()).join();
        tab.follow("Prepared").follow("Commit").press("Commit the message").follow("Messages");
        assertThat(tab.texts("summary")).containsExactly("done");
    }

    @Test
    void eachUserSeesAndMayDoOnlyWhatItIsGranted() {
        admin.createTopics(Map.of("shop.carts", 1, "payroll", 1));
        tab.go("/users")
                .follow("Create user")
                .fill("Name", "ann")
                .fill("Secret", "ann's secret")
                .press("Create")
                .sees("Created user ann");
        tab.go("/users?search=ann")
                .follow("Grant")
                .choose("action", "consume")
                .fill("Name or prefix", "shop.*")
                .press("Grant")
                .sees("consume topic shop.*");
        tab.go("/users?search=ann")
                .follow("Quotas")
                .fill("Consume", "10MiB")
                .press("Set quotas")
                .sees("10 MiB/s");
        assertThat(admin.listUsers())
                .contains(new UserInfo(
                        "ann", false, List.of(Permission.topics(Permission.Action.CONSUME, "shop.")), 0, 10 << 20));
        assertThat(tab.photograph("users")).isZero();

        try (Tab ann = chromium.open(console.url())) {
            ann.go("/topics").logIn("ann", "a wrong secret");
            assertThat(ann.page.locator("[role=alert]")).isVisible();
            assertThat(ann.logIn("ann", "ann's secret").texts("tbody .name")).containsExactly("shop.carts");
            ann.go("/topic?topic=payroll").sees("Not allowed");
            ann.go("/topic?topic=shop.carts")
                    .follow("Delete")
                    .fill("Type the topic's name", "shop.carts")
                    .press("Delete the topic")
                    .sees("may not");
            assertThat(admin.listTopics("shop.")).hasSize(1);

            tab.follow("Revoke consume topic shop.*").press("Revoke").sees("may no longer");
            ann.go("/topics").sees("No topics yet");
            tab.go("/users?search=ann")
                    .follow("Secret")
                    .fill("New secret", "another secret")
                    .press("Change the secret");
            ann.go("/topics")
                    .sees("Log in")
                    .logIn("ann", "another secret")
                    .press("Log out ann")
                    .go("/topics")
                    .sees("Log in");
        }
        tab.go("/users?search=ann").follow("Delete").press("Delete the user").sees("Deleted user ann");
        assertThat(admin.listUsers()).noneMatch(user -> user.name().equals("ann"));
    }

    @Test
    @Order(Integer.MAX_VALUE - 1)
    void theOverviewChartsTheTrafficAndManagesShards() throws IOException {
        tab.go("/").sees("Healthy");
        assertThat(tab.page.locator(".canvas canvas")).hasCount(4);
        assertThat(tab.photograph("overview")).isZero();
        tab.page.getByText("Light or dark").click();
        assertThat(tab.go("/").page.locator("html")).hasAttribute("data-bs-theme", "dark");

        tab.follow("Cordon").press("Cordon").sees("cordoned: takes no new queues");
        tab.follow("Remove").press("Remove the shard");
        assertThat(tab.page.locator(".alert-danger")).containsText("s1");
        tab.follow("Cancel").follow("Uncordon").press("Uncordon");
        assertThat(admin.listShards()).allMatch(shard -> shard.state() == ShardInfo.State.OPEN);

        String slave = CLUSTER.servers().slave("s1");
        tab.follow("Hand over").sees("nothing is lost").press("Hand over").sees("Handed shard s1 over to " + slave);
        assertThat(tab.page.locator("tr:has-text('" + slave + "')")).containsText("master");
        CLUSTER.servers().awaitInSync();
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void withADeadShardEachPageShowsTheRestAndSaysWhatIsMissing() throws IOException {
        LocalCluster servers = CLUSTER.servers();
        int living = admin.createTopic("wide", 2).placements().stream()
                .filter(range -> range.shard().equals("s1"))
                .findFirst()
                .orElseThrow()
                .firstQueue();
        CLUSTER.client()
                .consumer("audit")
                .subscribe("wide")
                .startFrom(Start.earliest())
                .startPolling()
                .close();
        send(Message.to("wide").queue(living).body("still readable"));
        String master = servers.master("s2");
        servers.stopBroker(servers.slave("s2"));
        servers.stopBroker(master);

        tab.go("/").sees("Shard s2 has no master", "Broker s2-a is offline", "Broker s2-b is offline");
        assertThat(tab.photograph("dead-shard")).isZero();
        tab.go("/cache").sees("It has no master", "on its master, s1-");
        tab.go("/group?group=audit").sees("Shard s2 is unavailable", "1 or more", "No consumer is running");
        tab.go("/topic?topic=wide")
                .sees("still readable", "1 queue could not be read")
                .follow("Queues")
                .sees("its shard has no master");

        tab.follow("Scheduled").sees("This page needs shard 's2'");

        tab.go("/");
        console.close();
        tab.sees("This page is out of date. The console does not answer.");
    }

    /** The settings of a Kafka client that may do everything, and one more. */
    private static Map<String, Object> kafka(String setting, String value) {
        if (admin.listUsers().stream().noneMatch(user -> user.name().equals("kafka"))) {
            admin.createUser("kafka", SECRET);
            admin.grant("kafka", Permission.cluster());
        }
        return Map.ofEntries(
                Map.entry(setting, value),
                Map.entry(
                        "bootstrap.servers",
                        CLUSTER.servers().kafkaAddresses().getFirst().toString()),
                Map.entry("enable.auto.commit", "false"),
                Map.entry("transaction.timeout.ms", "600000"),
                Map.entry("security.protocol", "SASL_PLAINTEXT"),
                Map.entry("sasl.mechanism", "SCRAM-SHA-256"),
                Map.entry(
                        "sasl.jaas.config",
                        "org.apache.kafka.common.security.scram.ScramLoginModule required username=kafka password=\""
                                + SECRET + "\";"));
    }

    private static void send(Message.Builder message) {
        producer.send(message.build()).join();
    }
}

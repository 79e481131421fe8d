package io.keelmq.it.console;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.console.Console;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.cluster.SharedCluster;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A change reaches no further than its page showed, and a page that reaches a limit loses nothing. */
@Tag("slow")
class ConsoleLimitsTest {
    private static final int LARGE = 900 << 10;

    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(cluster -> cluster.shards(1).replicas(1));

    private static Console console;
    private static HttpClient http;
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
        http = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    }

    @AfterAll
    static void stop() {
        try (var _ = console;
                var _ = http) {}
    }

    @Test
    void allDeadLettersAreThoseThatWereListedHoweverOftenTheFormIsSent() throws Exception {
        for (String change : List.of("discard", "redrive")) {
            createTopicAndGroup(change);
            addLetter(change, 1);
            addLetter(change, 1);
            String all = find(get("/group/letters?group=" + change), "href=\"(/group/" + change + "[^\"]+)")
                    .getFirst();
            addLetter(change, 1);
            assertThat(get(all)).contains("2 dead letters");

            for (int i = 0; i < 2; i++) {
                assertThat(post(all, "").statusCode()).isEqualTo(303);
                assertThat(admin.deadLetters(change, 10))
                        .extracting(DeadLetter::id)
                        .containsExactly(2L);
            }
        }
    }

    @Test
    void aPageOfDeadLettersIsBoundedByTheirBytes() throws Exception {
        createTopicAndGroup("heavy");
        for (int i = 0; i < 17; i++) {
            addLetter("heavy", i < 5 ? 1 : LARGE);
        }
        // The tenth large one takes them past 8 MiB.
        assertThat(find(get("/group/letters?group=heavy"), "name=\"id\" value=\"(\\d+)"))
                .hasSize(15);
        assertThat(admin.deadLetters("heavy", 50, 1)).hasSize(1);
        assertThat(admin.deadLetters("heavy", 50)).hasSize(17);
    }

    @Test
    void aChangesOwnFailureIsShownThoughItsQuestionFailsToo() throws Exception {
        assertThat(post("/topic/send?topic=missing", "headers=nameless").body()).contains("has no name");
    }

    @Test
    void aResetPassesOverNothingThatCameAfterItsPreview() throws Exception {
        createTopicAndGroup("pinned");
        for (String to : List.of("latest", "time&time=2999-01-01T00:00")) {
            long previewed = send(Message.to("pinned").body("before")) + 1;
            long sent = System.currentTimeMillis();
            await().until(() -> System.currentTimeMillis() > sent);
            String preview = "/group/reset/preview?group=pinned&topic=pinned&to=" + to;
            String asOf = find(get(preview), "name=\"as-of\" value=\"([^\"]+)").getFirst();
            send(Message.to("pinned").body("after"));

            assertThat(post(preview, "repeated=0&as-of=" + asOf).statusCode()).isEqualTo(303);
            assertThat(admin.describeGroup("pinned").queues().getFirst().offset())
                    .isEqualTo(previewed);

            admin.resetGroup("pinned", null, Start.latest());
            assertThat(post(preview, "repeated=0&as-of=" + asOf).body()).contains("moved on since the preview");
            assertThat(admin.describeGroup("pinned").queues().getFirst().offset())
                    .isEqualTo(previewed + 1);
        }
    }

    @Test
    void pagingBackThroughMoreThanOneScanMayReadStartsAtTheNewestAndSkipsNothing() throws Exception {
        admin.createTopic("large", 2);
        List<String> sent = new ArrayList<>();
        for (int i = 0; i < 96; i++) {
            sent.add("k" + i);
            send(Message.to("large").queue(i % 2).key(sent.getLast()).body(new byte[LARGE]));
        }
        String keys = "class=\"mono key\">(k\\d+)<";
        String page = get("/topic?topic=large");
        assertThat(page).contains("reached its limit");
        List<String> shown = new ArrayList<>(find(page, keys));
        assertThat(shown).contains(sent.getLast());
        while (page.contains(">Next<")) {
            page = get(find(page, "href=\"([^\"]+)\">Next<").getFirst());
            shown.addAll(find(page, keys));
        }
        assertThat(shown).containsExactlyInAnyOrderElementsOf(sent);
    }

    private static void createTopicAndGroup(String name) {
        admin.createTopic(name, 1);
        CLUSTER.client()
                .consumer(name)
                .subscribe(name)
                .startFrom(Start.earliest())
                .startPolling()
                .close();
    }

    private static void addLetter(String name, int bytes) {
        admin.skipMessage(name, new TopicQueue(name, 0), send(Message.to(name).body(new byte[bytes])));
    }

    private static long send(Message.Builder message) {
        return producer.send(message.build()).join().offset();
    }

    private static List<String> find(String page, String pattern) {
        return Pattern.compile(pattern)
                .matcher(page)
                .results()
                .map(match -> match.group(1).replace("&amp;", "&"))
                .toList();
    }

    private static String get(String path) throws IOException, InterruptedException {
        HttpResponse<String> response = http.send(to(path).build(), HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as("%s", response.body()).isEqualTo(200);
        return response.body();
    }

    private static HttpResponse<String> post(String path, String form) throws IOException, InterruptedException {
        return http.send(
                to(path).header("Origin", "http://" + URI.create(console.url()).getAuthority())
                        .header("Content-Type", "application/x-www-form-urlencoded")
                        .POST(HttpRequest.BodyPublishers.ofString(form))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private static HttpRequest.Builder to(String path) {
        return HttpRequest.newBuilder(URI.create(console.url()).resolve(path)).timeout(ProcessCluster.PATIENCE);
    }
}

package io.keelmq.it.cli;

import static io.keelmq.it.cli.Shell.assertOneClearLine;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Retention;
import io.keelmq.examples.OrderPipeline;
import io.keelmq.examples.ReplayByTime;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every client command, and the examples, against a real cluster. */
class CommandsTest {
    private static LocalCluster cluster;
    private static Shell keelmq;

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        cluster = LocalCluster.in(directory).set("store.segment-size", "8MiB").start();
        keelmq = new Shell(cluster.nameserverAddress());
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    @Test
    void aTopicIsExpandedAndDeletedOnlyWhenConfirmed() {
        keelmq.run("topic create life --queues 2").succeeded();
        assertOneClearLine(keelmq.run("topic create life --queues 2"), "life", "exists");
        keelmq.run("topic create life --queues 2 --if-absent").succeeded();

        assertThat(keelmq.run("topic expand life --queues 3").err()).contains("Keys will move", "not confirmed");
        assertThat(queuesOf("life")).isEqualTo(2);
        keelmq.run("topic expand life --queues 3", "y\n").succeeded();
        assertThat(queuesOf("life")).isEqualTo(3);

        assertThat(keelmq.run("topic delete life", "n\n").exitCode()).isOne();
        assertThat(keelmq.run("topic list --prefix life").out()).containsPattern("life +3 +s1");
        keelmq.run("topic delete life --yes").succeeded();
        assertThat(keelmq.run("topic list --prefix life --json").json().get("topics"))
                .isEmpty();
    }

    @Test
    void eachRetentionOptionThatIsLeftOutKeepsItsValue() {
        keelmq.run("topic create ledger --queues 1 --retention 30d --max-size 1GiB")
                .succeeded();
        keelmq.run("topic set ledger --compact").succeeded();
        assertThat(keelmq.run("topic describe ledger").out()).contains("30 d,max-size=1 GiB,compact");
        keelmq.run("topic set ledger --retention Forever --max-size none --no-compact")
                .succeeded();
        assertThat(cluster.client().admin().describeTopic("ledger").retention()).isEqualTo(Retention.forever());

        assertOneClearLine(keelmq.run("topic set ledger --retention 30"), "--retention", "30");
        assertOneClearLine(keelmq.run("topic set ledger --max-size 10"), "--max-size", "unit");

        keelmq.run("topic set ledger --retention default --compact").succeeded();
        keelmq.run("topic set ledger --no-compact").succeeded();
        assertThat(cluster.client().admin().describeTopic("ledger").retention()).isEqualTo(Retention.forever());
    }

    @Test
    void aLongTableIsShortenedButJsonIsNot() {
        keelmq.run("topic create wide --queues 100000").succeeded();

        CommandResult table = keelmq.run("topic describe wide").succeeded();

        assertThat(table.out().lines()).hasSizeLessThan(110);
        assertThat(table.err()).contains("99,900 more queues");
        assertThat(keelmq.run("topic describe wide --json").json().get("offsets"))
                .hasSize(100_000);
    }

    @ParameterizedTest
    @ValueSource(strings = {"none", "lz4", "zstd", "gzip", "snappy"})
    void linesComeBackByteForByte(String compression) {
        byte[] lines = {'a', '\r', '\n', '\n', ' ', (byte) 0xFF, 0, '\n'};
        keelmq.run("topic create " + compression + " --queues 1").succeeded();

        keelmq.run("produce " + compression + " --exact --compression " + compression, lines)
                .succeeded();

        assertThat(keelmq.run("consume " + compression + " --until-end").outBytes())
                .isEqualTo(lines);
    }

    @Test
    void aBlankLineIsSentWithANoteOrSkipped() {
        keelmq.run("topic create gaps --queues 1").succeeded();

        assertThat(keelmq.run("produce gaps", "a\n\n").err()).contains("Line 2 is blank");
        keelmq.run("produce gaps --skip-blank", "\uFEFF\r\n \r\nb").succeeded();

        assertThat(keelmq.run("consume gaps --until-end").out()).isEqualTo("a\n\nb\n");
    }

    @Test
    void jsonLinesCopyATopicWithNothingLost() {
        keelmq.run("topic create original --queues 1").succeeded();
        keelmq.run("topic create copy --queues 1").succeeded();
        keelmq.run("produce original --format jsonl --durability disk", """
                        {"key":"Zoë","tag":"paid","headers":{"by":"till 3"},"body":"two\\nlines 🙂"}

                        {"keyBase64":"/w==","headersBase64":{"raw":"gA=="},"bodyBase64":"wyg="}
                        """).succeeded();

        CommandResult original = keelmq.run("consume original --until-end --json");
        keelmq.run("produce copy --format jsonl", original.outBytes()).succeeded();

        assertThat(original.jsonLines().getFirst().get("servedBy").asText()).isIn(cluster.brokerNames());
        assertThat(contents(keelmq.run("consume copy --until-end --json")))
                .isEqualTo(contents(original))
                .containsExactly("""
                        {"queue":0,"offset":0,"key":"Zoë","tag":"paid","headers":{"by":"till 3"},"body":"two\\nlines 🙂"}\
                        """, """
                        {"queue":0,"offset":1,"keyBase64":"/w==","tag":null,"headersBase64":{"raw":"gA=="},"bodyBase64":"wyg="}\
                        """);
    }

    @Test
    void aBadLineIsNamedAfterTheLinesBeforeItAreSent() {
        keelmq.run("topic create halfway --queues 1").succeeded();

        CommandResult result = keelmq.run("produce halfway --format jsonl", "{\"body\":\"a\"}\nb\n{\"body\":\"c\"}");

        assertOneClearLine(result, "line 2", "1 message acknowledged");
        assertThat(keelmq.run("consume halfway --until-end").out()).isEqualTo("a\n");
    }

    @Test
    void consumeChoosesByTagPlaceAndReplica() throws IOException {
        keelmq.run("topic create mixed --queues 1").succeeded();
        keelmq.run("produce mixed --tag new", "a\nb\n").succeeded();
        keelmq.run("produce mixed --tag paid --durability memory", "c\n").succeeded();

        assertThat(keelmq.run("consume mixed --tag paid --max 1").out()).isEqualTo("c\n");
        assertThat(keelmq.run("consume mixed --from 1h --max 2").out()).isEqualTo("a\nb\n");
        assertThat(keelmq.run("consume mixed --from latest --until-end")
                        .succeeded()
                        .out())
                .isEmpty();
        assertThat(keelmq.run("consume mixed --replica slave --max 1 --json")
                        .json()
                        .get("servedBy")
                        .asText())
                .isEqualTo(cluster.slave("s1"));
    }

    @Test
    void aGroupGoesOnAfterWhatItPrintedUntilItIsReset() {
        keelmq.run("topic create jobs --queues 1").succeeded();
        keelmq.run("produce jobs", numbers(0, 10)).succeeded();

        assertThat(keelmq.run("consume jobs --group workers --max 4")
                        .succeeded()
                        .out())
                .isEqualTo(numbers(0, 4));
        assertThat(lagOf("workers")).isEqualTo(6);
        assertThat(keelmq.run("group describe workers").out()).containsPattern("jobs +0 +- +4 +10 +6 ");
        assertThat(keelmq.run("consume jobs --group workers --until-end").out()).isEqualTo(numbers(4, 10));

        assertThat(keelmq.run("group reset workers --to earliest --dry-run").out())
                .containsPattern("jobs +0 +10 +0");
        assertThat(keelmq.run("group reset workers --to earliest").exitCode()).isOne();
        assertThat(lagOf("workers")).isZero();
        keelmq.run("group reset workers --to earliest --yes").succeeded();
        assertThat(lagOf("workers")).isEqualTo(10);

        assertThat(keelmq.run("group list").out()).containsPattern("workers +0 +jobs");
        keelmq.run("group delete workers --yes").succeeded();
        assertOneClearLine(keelmq.run("group describe workers"), "workers");
    }

    @Test
    void deadLettersAreListedAndRedriven() {
        keelmq.run("topic create bills --queues 1").succeeded();
        keelmq.run("produce bills --key b-1", "poison\n").succeeded();
        try (var _ = cluster.client()
                .consumer("payer")
                .subscribe("bills")
                .maxAttempts(1)
                .start(_ -> {
                    throw new IOException("cannot\npay");
                })) {
            await().atMost(ProcessCluster.PATIENCE).until(() -> lagOf("payer") == 0);
        }

        assertThat(keelmq.run("dlq list payer").out()).containsPattern("bills +0 +0 +b-1 +1 .*cannot.*pay");
        assertThat(keelmq.run("dlq list payer --json")
                        .json()
                        .at("/origin/topic")
                        .asText())
                .isEqualTo("bills");
        assertThat(keelmq.run("dlq redrive payer --yes").err()).contains("Redrove 1 message.");
        assertThat(keelmq.run("dlq list payer --json").succeeded().out()).isEmpty();
        assertThat(keelmq.run("consume bills --group payer --until-end").out()).isEqualTo("poison\n");
    }

    @Test
    void aMessageIsFoundByKeyAndFetchedByOffset() {
        keelmq.run("topic create events --queues 4").succeeded();
        keelmq.run("produce events --key other", "noise\n").succeeded();
        keelmq.run("produce events --key o-17", "placed\npaid\n").succeeded();

        List<JsonNode> found =
                keelmq.run("message find events --key o-17 --json").jsonLines();

        assertThat(found).map(message -> message.get("body").asText()).containsExactly("placed", "paid");
        assertThat(keelmq.run("message find events --key o-17 --to 1h").err()).contains("Found 0 messages");
        String queue = "message get events --queue " + found.getLast().get("queue");
        assertThat(keelmq.run(queue + " --offset " + found.getLast().get("offset"))
                        .out())
                .isEqualTo("paid\n");
        assertOneClearLine(keelmq.run(queue + " --offset 99"), "no message at offset 99");
    }

    @Test
    void aHandoverMovesTheMaster() throws IOException {
        String slave = cluster.slave("s1");

        keelmq.run("cluster handover s1").succeeded();
        cluster.awaitInSync();

        JsonNode shard = keelmq.run("cluster status --json").json().at("/shards/0");
        assertThat(shard.get("master").asText()).isEqualTo(slave);
        assertThat(shard.get("inSync")).map(JsonNode::asText).contains(slave);
        assertThat(shard.get("brokers")).hasSize(2);
    }

    @Test
    void aShardWithNoMasterSaysWhyAndTakesAForcedElection(@TempDir Path directory) throws IOException {
        try (LocalCluster broken =
                LocalCluster.in(directory).set("store.segment-size", "1MiB").start()) {
            Shell operator = new Shell(broken.nameserverAddress());
            operator.run("topic create t --queues 1").succeeded();
            broken.stopBroker("s1-b");
            operator.run("produce t", "only on the master\n").succeeded();
            broken.stopBroker("s1-a");
            broken.startBroker("s1-b");

            // A stopped master shows as offline for a moment before it is deposed.
            await().atMost(ProcessCluster.PATIENCE)
                    .untilAsserted(
                            () -> assertThat(operator.run("cluster status").out())
                                    .containsPattern("s1 has no master: .*s1-a"));
            assertOneClearLine(operator.run("produce t --timeout 200ms", "x\n"), "line 1", "0 messages acknowledged");
            assertThat(operator.run("cluster elect s1 --to s1-b").err()).contains("will be lost", "not confirmed");
            operator.run("cluster elect s1 --to s1-b --yes").succeeded();

            assertThat(operator.run("cluster status").out()).containsPattern("s1-b +master +online +yes");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"reader", "group"})
    void benchAccountsForEveryMessageAndCleansUp(String tail) {
        JsonNode result = keelmq.run("bench --rate 2000 --warm-up 0 --duration 250ms --json --tail " + tail)
                .succeeded()
                .json();

        assertThat(result.get("sent").asLong())
                .isPositive()
                .isEqualTo(result.get("acknowledged").asLong())
                .isEqualTo(result.get("received").asLong())
                .isEqualTo(result.at("/endToEndMicros/samples").asLong());
        assertThat(keelmq.run("topic list").out() + keelmq.run("group list").out())
                .doesNotContain("bench-");
    }

    @ParameterizedTest
    @CsvSource({
        "consume nothing, nothing",
        "consume t --from yesterday, is not a time",
        "consume t --untilend, --until-end",
        "produce t /no/such/file, does not exist",
        "produce t --durability fast, --durability",
        "topic create a/b --queues 1, a/b",
        "topic create t --queues 0, queues",
        "topic create t, --queues",
        "cluster handover s9, s9",
        "bench --size 3, size"
    })
    void mistakesGetOneClearLine(String line, String word) {
        assertOneClearLine(keelmq.run(line), word);
    }

    @Test
    void theOrderPipelineExampleShipsAllButTheDeclinedOrder() throws Throwable {
        String printed = outputOf(() -> OrderPipeline.main(new String[] {cluster.nameserverAddress()}));

        assertThat(printed.lines().filter(line -> line.startsWith("shipped")))
                .containsExactly("shipped o-0", "shipped o-2", "shipped o-3", "shipped o-4");
        assertThat(printed).containsPattern("gave up on o-1: .*declined");
        assertThat(printed.lines().filter(line -> line.startsWith("expired"))).containsExactly("expired o-1");
        assertThat(printed).contains("o-1 was placed; billing, expiry, shipping: [DEAD_LETTERED, FILTERED, FILTERED]");
    }

    @Test
    void transactionsAreListedAndOnlyAnOpenOneIsAborted() {
        assertThat(keelmq.run("transaction list --json").json().get("transactions"))
                .isEmpty();
        assertThat(keelmq.run("transaction abort none --yes").err())
                .contains("no transaction 'none' is open or in doubt");
    }

    @Test
    void theReplayExampleReadsJustItsStretchOfTime() throws Throwable {
        String printed = outputOf(() -> ReplayByTime.main(new String[] {cluster.nameserverAddress()}));

        assertThat(printed.lines().filter(line -> line.startsWith("payment")))
                .hasSize(3)
                .allMatch(line -> line.contains("during the outage"));
    }

    private static String outputOf(Executable program) throws Throwable {
        PrintStream original = System.out;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setOut(new PrintStream(printed, true, UTF_8));
        try {
            program.execute();
        } finally {
            System.setOut(original);
        }
        return printed.toString(UTF_8);
    }

    private static int queuesOf(String topic) {
        return keelmq.run("topic describe " + topic + " --json")
                .json()
                .get("queues")
                .asInt();
    }

    private static long lagOf(String group) {
        return keelmq.run("group describe " + group + " --json")
                .succeeded()
                .json()
                .get("lagMessages")
                .asLong();
    }

    private static List<String> contents(CommandResult consumed) {
        return consumed.jsonLines().stream()
                .map(message -> ((ObjectNode) message)
                        .remove(List.of("topic", "timestamp", "servedBy"))
                        .toString())
                .toList();
    }

    private static String numbers(int from, int to) {
        return IntStream.range(from, to).mapToObj(number -> number + "\n").collect(joining());
    }
}

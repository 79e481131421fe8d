package io.keelmq.it.console;

import ch.qos.logback.classic.Level;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.cli.terminal.Logging;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Start;
import io.keelmq.console.Console;
import io.keelmq.it.cluster.Scratch;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Times each page in Chromium, from the navigation until its content is there, on two shards of two brokers.
 *
 * <pre>bin/benchmark console [QUEUES] [LOADS]</pre>
 *
 * <p>One topic has that many queues, by default 100,000, each with a message that a group has yet to read. As many
 * topics again have one queue each.
 */
public final class ConsoleBenchmark {
    private static final long TARGET_MILLIS = 1_000;

    private ConsoleBenchmark() {}

    public static void main(String[] arguments) throws IOException {
        Logging.setLevel(Level.WARN);
        int queues = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 100_000;
        int loads = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 5;
        try (Scratch scratch = new Scratch();
                LocalCluster cluster =
                        LocalCluster.in(scratch.directory()).shards(2).start();
                Console console = Console.start(Console.Access.loopback(0), cluster::connection);
                Chromium chromium = new Chromium();
                Tab tab = chromium.open(console.url())) {
            fill(cluster.client(), queues);
            // The browser's own start is not a page's time.
            tab.go("/users");
            System.out.printf("%-46s %9s %10s %9s%n", "page", "first ms", "median ms", "worst ms");
            long worst = 0;
            for (String[] page : pages(queues)) {
                long[] millis = IntStream.range(0, loads)
                        .mapToLong(_ -> time(tab, page[0], page[1]))
                        .toArray();
                long first = millis[0];
                Arrays.sort(millis);
                System.out.printf("%-46s %9d %10d %9d%n", page[0], first, millis[loads / 2], millis[loads - 1]);
                worst = Math.max(worst, millis[loads - 1]);
            }
            System.out.printf("The slowest load took %d ms, with a target of %d.%n", worst, TARGET_MILLIS);
        }
    }

    /** Each URL, and what is there only once its content is. */
    private static String[][] pages(int queues) {
        return new String[][] {
            {"/", ".even td"},
            {"/cache", ".bar"},
            {"/topics", "td.name"},
            {"/topics?search=" + (queues - 1), "td.name"},
            {"/topics?after=tenant-" + queues / 2, "td.name"},
            {"/topic?topic=wide", "summary"},
            {"/topic/queues?topic=wide&first=" + queues / 2, "td"},
            {"/topic/find?topic=wide&key=k-0", ".evidence"},
            {"/groups", "td.name"},
            {"/group?group=behind", "#why"}
        };
    }

    private static void fill(KeelClient client, int queues) {
        client.admin().createTopic("wide", queues);
        client.admin()
                .createTopics(IntStream.range(0, queues).boxed().collect(Collectors.toMap(i -> "tenant-" + i, _ -> 1)));
        client.consumer("behind")
                .subscribe("wide")
                .startFrom(Start.earliest())
                .startPolling()
                .close();
        try (Producer producer = client.producer().build()) {
            for (int queue = 0; queue < queues; queue++) {
                var _ = producer.send(Message.to("wide")
                        .queue(queue)
                        .key("k-" + queue)
                        .body("{\"n\":" + queue + "}")
                        .build());
            }
        }
    }

    private static long time(Tab tab, String url, String content) {
        long beganNanos = System.nanoTime();
        tab.go(url).page.locator(content).first().waitFor();
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - beganNanos);
    }
}

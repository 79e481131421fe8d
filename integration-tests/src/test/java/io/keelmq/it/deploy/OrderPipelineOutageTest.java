package io.keelmq.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import io.keelmq.examples.OrderPipeline;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.container.Image;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.h2.tools.Server;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The example's pipeline in Spring Boot, with default settings, while its database is down and its topic grows. */
@Tag("long")
@NeedsTools("mvn")
@ExtendWith(Image.Packaged.class)
class OrderPipelineOutageTest {
    private static final Duration OUTAGE = Duration.ofMinutes(5);
    private static final Duration LIVE = Duration.ofSeconds(10);
    private static final Duration PATIENCE = Duration.ofMinutes(5);
    private static final int CUSTOMERS = 100;
    private static final List<String> STEPS = List.of("charged", "shipped");
    private static final String PIPELINE = "io/keelmq/examples/OrderPipeline.java";

    private record Booking(String step, String customer, int number) {}

    @TempDir
    Path directory;

    private int placed;

    @Test
    @Timeout(1_200)
    void everyOrderIsHandledOnceAndInKeyOrder() throws Exception {
        Program shop = new MavenProject(Files.createDirectory(directory.resolve("shop")))
                .springBoot("3.5.16")
                .dependency("org.springframework.boot:spring-boot-starter-jdbc")
                .dependency("com.h2database:h2")
                .source(
                        PIPELINE,
                        Files.readString(Program.CHECKOUT
                                .resolve("deploy/examples/src/main/java")
                                .resolve(PIPELINE)))
                .source("example/Shop.java", Files.readString(Path.of("src/test/resources/sdk/Shop.java.txt")))
                .build();
        System.setProperty("h2.bindAddress", "127.0.0.1");
        Server database = startDatabase(0);
        int port = database.getPort();
        String url = "jdbc:h2:tcp://127.0.0.1:" + port + "/shop;USER=shop;PASSWORD=shop;WRITE_DELAY=0";
        Path log = directory.resolve("shop.log");
        try (LocalCluster cluster = LocalCluster.in(directory.resolve("cluster"))
                .shards(2)
                .set("store.segment-size", "16MiB")
                .start()) {
            KeelClient keel = cluster.client();
            keel.admin().createTopic("orders", 2);
            Producer producer = keel.producer().build();
            try (Connection connection = DriverManager.getConnection(url);
                    Statement statement = connection.createStatement()) {
                statement.execute(
                        "create table steps (id identity, step varchar, customer varchar, number int, unique (step, number))");
            }
            Process application =
                    Jvm.start(shop.with("--nameserver=" + cluster.nameserverAddress(), "--spring.datasource.url=" + url)
                            .builder()
                            .redirectErrorStream(true)
                            .redirectOutput(log.toFile()));
            try {
                place(producer, LIVE);
                await().atMost(PATIENCE)
                        .untilAsserted(() -> assertThat(log).content().contains("booked shipped"));
                place(producer, LIVE);
                database.stop();
                place(producer, OUTAGE.dividedBy(2));
                keel.admin().expandTopic("orders", 5);
                place(producer, OUTAGE.dividedBy(2));
                assertThat(keel.admin().describeGroup("billing").queues()).anyMatch(queue -> queue.stuck() != null);
                database = startDatabase(port);
                place(producer, LIVE);
                await().atMost(PATIENCE)
                        .pollInterval(Duration.ofSeconds(1))
                        .until(() -> printed(log).size() >= STEPS.size() * placed);
            } finally {
                application.destroy();
                assertThat(application.onExit()).succeedsWithin(PATIENCE);
            }

            assertOnceAndInKeyOrder(printed(log));
            assertOnceAndInKeyOrder(stored(url));
            assertThat(keel.admin().listTopics("dlq")).isEmpty();
            System.out.println(placed + " orders were charged and shipped once, in key order");
        } finally {
            database.stop();
        }
    }

    private Server startDatabase(int port) throws SQLException {
        return Server.createTcpServer(
                        "-tcpPort", Integer.toString(port), "-baseDir", directory.toString(), "-ifNotExists")
                .start();
    }

    private void place(Producer producer, Duration time) throws InterruptedException {
        for (long start = System.nanoTime(); System.nanoTime() - start < time.toNanos(); placed++) {
            producer.send(OrderPipeline.placed("orders", "customer-" + placed % CUSTOMERS, Integer.toString(placed)))
                    .join();
            Thread.sleep(40);
        }
    }

    private void assertOnceAndInKeyOrder(List<Booking> bookings) {
        for (String step : STEPS) {
            List<Booking> ofStep = bookings.stream()
                    .filter(booking -> booking.step().equals(step))
                    .toList();
            assertThat(ofStep.stream().map(Booking::number).sorted().toList())
                    .as(step)
                    .isEqualTo(IntStream.range(0, placed).boxed().toList());
            ofStep.stream()
                    .collect(Collectors.groupingBy(Booking::customer))
                    .forEach((customer, orders) -> assertThat(orders)
                            .as("%s for %s", step, customer)
                            .extracting(Booking::number)
                            .isSorted());
        }
    }

    private static List<Booking> printed(Path log) throws IOException {
        return Pattern.compile("booked (\\w+) (\\S+) (\\d+)\\R")
                .matcher(Files.readString(log))
                .results()
                .map(line -> new Booking(line.group(1), line.group(2), Integer.parseInt(line.group(3))))
                .toList();
    }

    private static List<Booking> stored(String url) throws SQLException {
        List<Booking> bookings = new ArrayList<>();
        try (Connection connection = DriverManager.getConnection(url);
                Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery("select step, customer, number from steps order by id")) {
            while (rows.next()) {
                bookings.add(new Booking(rows.getString(1), rows.getString(2), rows.getInt(3)));
            }
        }
        return bookings;
    }
}

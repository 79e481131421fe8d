package io.keelmq.it.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Metrics;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.TakesTurns;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.lang.ProcessBuilder.Redirect;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** {@code keelmq dev}, and {@code keelmq store} on what it leaves. */
@ExtendWith(TakesTurns.class)
class DevTest {
    private final int port = Ports.freeRun(4);
    private final Shell keelmq = new Shell("127.0.0.1:" + port);
    private Process dev;
    private String readyLine;

    @TempDir
    Path directory;

    @AfterEach
    void kill() throws InterruptedException {
        dev.destroyForcibly().waitFor();
    }

    @Test
    @Tag("slow")
    void dataSurvivesARestartAndDamageIsFoundAndGivenUpOffline() throws Exception {
        startWithOneMessage();
        assertThat(keelmq.run("cluster status --json").json().at("/shards/0/inSync"))
                .hasSize(2);
        assertThat(metricsAsLogged("s1-b").sum("keelmq_log_end_bytes", "broker=\"s1-b\""))
                .isPositive();
        assertThat(consolePage("/topics")).contains("notes");
        assertThat(store("verify", "").err()).contains("in use");
        terminate();

        start();
        assertThat(keelmq.run("consume notes --until-end").out()).isEqualTo("remember me\n");
        terminate();

        store("verify", "").succeeded();
        assertThat(store("dump", "").succeeded().out()).contains("batch");
        Path segment = damageTheMessage();
        assertThat(store("verify", "").out()).contains(segment.getFileName().toString());
        assertThat(store("repair", "n\n").exitCode()).isOne();
        assertThat(store("verify", "").exitCode()).isOne();
        store("repair", "y\n").succeeded();
        store("verify", "").succeeded();
    }

    @Test
    @Tag("slow")
    void dataSurvivesAKill() throws Exception {
        startWithOneMessage();
        kill();

        start();

        assertThat(keelmq.run("consume notes --until-end").out()).isEqualTo("remember me\n");
    }

    @Test
    @Tag("slow")
    void theBrokersAreAdvertisedAboveEachAddressOfTheNameserver() throws Exception {
        start(
                "--listen=127.0.0.1:" + port,
                "--advertise=localhost:" + port,
                "--set=listeners.listen=far=127.0.0.1:" + (port + 3),
                "--set=listeners.advertise=far=keel.invalid:7000");

        keelmq.run("topic create notes --queues 1").succeeded();
        keelmq.run("produce notes", "hello\n").succeeded();
        assertThat(keelmq.run("cluster status --json").json().findValuesAsText("address"))
                .containsExactly("localhost:" + (port + 1), "localhost:" + (port + 2));
        Shell far = new Shell("127.0.0.1:" + (port + 3));
        assertThat(far.run("cluster status --json").json().findValuesAsText("address"))
                .containsExactly("keel.invalid:7001", "keel.invalid:7002");
    }

    @Test
    @Tag("slow")
    @NeedsTools("kcat")
    void kcatNeedsNoSettingAndASecondClusterTakesAnotherPort(@TempDir Path other) throws Exception {
        start();
        String usual = kafkaAddress();
        // Only another program on the machine can have taken it.
        if (!Files.readString(directory.resolve("dev.log")).contains("Port 9092 is in use")) {
            assertThat(usual).isEqualTo("localhost:9092");
        }
        kcat(usual, "paid\n", "-P", "-t", "orders");
        assertThat(kcat(usual, "", "-G", "billing", "-o", "beginning", "-c", "1", "orders"))
                .isEqualTo("paid\n");

        Process first = dev;
        String firstConsole = consoleUrl();
        try {
            directory = other;
            start("--port", "" + Ports.freeRun(4));
            assertThat(directory.resolve("dev.log")).content().contains("Port 9092 is in use");
            assertThat(kcat(kafkaAddress(), "", "-L")).contains("2 brokers", "0 topics");
            assertThat(consoleUrl()).isNotEqualTo(firstConsole);
            assertThat(consolePage("/topics")).contains("No topics yet");
        } finally {
            first.destroyForcibly().waitFor();
        }
    }

    private String consoleUrl() {
        return readyLine.replaceFirst(".*the console on ", "");
    }

    private String consolePage(String path) throws IOException {
        try (InputStream page = URI.create(consoleUrl() + path).toURL().openStream()) {
            return new String(page.readAllBytes(), UTF_8);
        }
    }

    private String kafkaAddress() {
        return readyLine.replaceFirst(".*Kafka's clients on 127.0.0.1(:\\d+).*", "localhost$1");
    }

    private static String kcat(String address, String input, String... arguments) {
        ProcessBuilder kcat = new ProcessBuilder("kcat", "-b", address);
        kcat.command().addAll(List.of(arguments));
        return CommandResult.run(kcat, input.getBytes(UTF_8)).succeeded().out();
    }

    private void startWithOneMessage() throws IOException {
        start();
        keelmq.run("topic create notes --queues 1").succeeded();
        keelmq.run("produce notes", "remember me\n").succeeded();
    }

    private void start() throws IOException {
        start("--port", "" + port);
    }

    private void start(String... addresses) throws IOException {
        ProcessBuilder command =
                Jvm.QUICK.keelmq(Stream.concat(Stream.of("dev", "--dir", directory.toString()), Stream.of(addresses))
                        .toList());
        command.environment().put("KEELMQ_STORE_SEGMENT_SIZE", "1MiB");
        Path log = directory.resolve("dev.log");
        dev = Jvm.start(command.redirectError(Redirect.appendTo(log.toFile())));
        readyLine = dev.inputReader(UTF_8).readLine();
        assertThat(readyLine).as(Files.readString(log)).startsWith("KeelMQ ready");
    }

    private Metrics metricsAsLogged(String broker) throws IOException {
        String log = Files.readString(directory.resolve("dev.log"));
        Matcher line = Pattern.compile("metrics of " + broker + " are at http://(\\S+)/metrics")
                .matcher(log);
        assertThat(line.find()).as(log).isTrue();
        return Metrics.read(line.group(1));
    }

    private void terminate() throws InterruptedException {
        dev.destroy();
        assertThat(dev.waitFor()).isZero();
    }

    private CommandResult store(String command, String answer) {
        return Shell.runAsGiven("store " + command + " --dir " + directory.resolve("s1-a"), answer.getBytes(UTF_8));
    }

    private Path damageTheMessage() throws IOException {
        Path segment = directory.resolve("s1-a/commitlog/" + "0".repeat(20));
        try (RandomAccessFile file = new RandomAccessFile(segment.toFile(), "rw")) {
            file.seek(Files.readString(segment, StandardCharsets.ISO_8859_1).indexOf("remember me"));
            file.write('R');
        }
        return segment;
    }
}

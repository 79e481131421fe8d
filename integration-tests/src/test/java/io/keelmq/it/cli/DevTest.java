package io.keelmq.it.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Ports;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.ProcessBuilder.Redirect;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code keelmq dev}, and {@code keelmq store} on what it leaves. */
class DevTest {
    private final int port = Ports.free();
    private final Shell keelmq = new Shell("127.0.0.1:" + port);
    private Process dev;

    @TempDir
    Path directory;

    @AfterEach
    void kill() throws InterruptedException {
        dev.destroyForcibly().waitFor();
    }

    @Test
    void dataSurvivesARestartAndDamageIsFoundAndCutOffline() throws Exception {
        startWithOneMessage();
        assertThat(keelmq.run("cluster status --json").json().at("/shards/0/inSync"))
                .hasSize(2);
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
    @Tag("long")
    void dataSurvivesAKill() throws Exception {
        startWithOneMessage();
        kill();

        start();

        assertThat(keelmq.run("consume notes --until-end").out()).isEqualTo("remember me\n");
    }

    private void startWithOneMessage() throws IOException {
        start();
        keelmq.run("topic create notes --queues 1").succeeded();
        keelmq.run("produce notes", "remember me\n").succeeded();
    }

    private void start() throws IOException {
        ProcessBuilder command = Jvm.QUICK.keelmq(List.of("dev", "--dir", directory.toString(), "--port", "" + port));
        command.environment().put("KEELMQ_STORE_SEGMENT_SIZE", "1MiB");
        Path log = directory.resolve("dev.log");
        dev = Jvm.start(command.redirectError(Redirect.appendTo(log.toFile())));
        assertThat(dev.inputReader(UTF_8).readLine()).as(Files.readString(log)).startsWith("KeelMQ ready");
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

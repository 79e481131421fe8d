package io.keelmq.it.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DemoTest {
    @TempDir
    Path temporary;

    @Test
    @Tag("slow")
    void everyCheckHoldsAndNothingIsLeft() {
        CommandResult result = CommandResult.run(demo("demo"), new byte[0]).succeeded();

        assertThat(result.out())
                .containsPattern("late +[\\d,]+ +[1-9][\\d,]* +[1-9][\\d,]*")
                .contains("msg/s", "ok    the late consumer was sent to the slave, and returned")
                .doesNotContain("FAIL");
        assertThat(result.err()).doesNotContain("WARNING", "Exception");
        assertThat(temporary).isEmptyDirectory();
    }

    static Stream<Named<byte[]>> oddFiles() {
        byte[] binary = new byte[100_000];
        new Random(1).nextBytes(binary);
        return Stream.of(
                Named.of("empty", new byte[0]),
                Named.of("binary", binary),
                Named.of("one line of 9 MiB", new byte[9 << 20]));
    }

    @Tag("long")
    @ParameterizedTest
    @MethodSource("oddFiles")
    void anyFileWillDo(byte[] contents, @TempDir Path inputs) throws IOException {
        Path file = Files.write(inputs.resolve("input"), contents);

        CommandResult result = CommandResult.run(demo("demo", file.toString()), new byte[0]);

        assertThat(result.succeeded().out()).contains("ok    the late consumer read exactly what was sent");
    }

    @Test
    @Tag("slow")
    void aSignalEndsItAndNothingIsLeft() throws Exception {
        Process demo = Jvm.start(demo("demo"));
        BufferedReader progress = demo.errorReader(StandardCharsets.UTF_8);
        assertThat(progress.lines().anyMatch(line -> line.startsWith("Sending")))
                .isTrue();

        demo.toHandle().destroy();

        assertThat(demo.waitFor()).isOne();
        assertThat(temporary).isEmptyDirectory();
    }

    private ProcessBuilder demo(String... arguments) {
        ProcessBuilder command = Jvm.of("-Xmx512m", "-XX:+UseSerialGC").keelmq(List.of(arguments));
        command.environment().put("TMPDIR", temporary.toString());
        return command;
    }
}

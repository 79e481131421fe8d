package io.keelmq.it.fuzz;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;
import org.junit.jupiter.params.provider.MethodSource;

class FuzzTest {
    static final List<String> TARGETS = FuzzTarget.NAMES;
    /** A directory for each target whose fuzzing has found something. */
    private static final Path FINDINGS = Path.of("src/test/resources/fuzz");

    @TempDir
    Path dir;

    @ParameterizedTest
    @FieldSource("TARGETS")
    void seedsGetPastEveryCheck(String name) throws IOException {
        FuzzTarget target = FuzzTarget.named(name, dir);
        for (byte[] seed : target.seeds()) {
            assertThat(target.decodes(seed)).isTrue();
        }
    }

    @ParameterizedTest
    @MethodSource("findings")
    void whatOnceBrokeADecoderNoLongerDoes(Path input) throws IOException {
        FuzzTarget target = FuzzTarget.named(input.getParent().getFileName().toString(), dir);
        assertThatCode(() -> target.decodes(Files.readAllBytes(input))).doesNotThrowAnyException();
    }

    @ParameterizedTest
    @FieldSource("TARGETS")
    @Tag("slow")
    void aShortRunFindsNothing(String name) throws Exception {
        Path log = dir.resolve("jazzer.log");
        ProcessBuilder process = new ProcessBuilder().redirectErrorStream(true).redirectOutput(log.toFile());
        int exitCode = Fuzzer.run(name, dir, List.of("-seed=1", "-runs=1000"), process);

        assertThat(log).content(StandardCharsets.ISO_8859_1).contains("Done 1000 runs");
        assertThat(exitCode).isZero();
    }

    static List<Path> findings() throws IOException {
        try (Stream<Path> files = Files.walk(FINDINGS)) {
            return files.filter(file -> FINDINGS.relativize(file).getNameCount() == 2)
                    .toList();
        }
    }
}

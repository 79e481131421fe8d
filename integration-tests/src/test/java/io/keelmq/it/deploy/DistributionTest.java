package io.keelmq.it.deploy;

import static io.keelmq.it.deploy.Orders.patiently;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.TakesTurns;
import io.keelmq.it.container.Image;
import io.keelmq.it.tools.NeedsTools;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The tarball, unpacked outside the checkout. */
@Tag("slow")
@NeedsTools({"bash", "tar"})
@ExtendWith(Image.Packaged.class)
@ExtendWith(TakesTurns.class)
class DistributionTest {
    private static final String JAVA_HOME = System.getProperty("java.home");

    @TempDir
    Path directory;

    private Path home;

    @BeforeEach
    void unpack() throws IOException {
        home = Files.createDirectory(directory.resolve("a folder with spaces"));
        Path tarball = only(Program.CHECKOUT.resolve("deploy/distribution/target"), "keelmq-*.tar.gz");
        Program.of("tar", "--strip-components=1", "-C", home.toString(), "-xzf").run(tarball.toString());
    }

    @Test
    void itRunsTheDemoThroughASymlink() throws IOException {
        Path link = Files.createSymbolicLink(directory.resolve("keelmq"), home.resolve("bin/keelmq"));

        CommandResult demo = Program.of(link.toString())
                .withVariables(Map.of("JAVA_HOME", JAVA_HOME))
                .run("demo");

        assertThat(demo.out()).contains("ok    the late consumer was sent to the slave, and returned");
    }

    @Test
    void everyLinkInItsReadmesLeadsToAFile() throws IOException {
        for (Path readme : List.of(home.resolve("README.md"), home.resolve("deploy/examples/README.md"))) {
            assertThat(Pattern.compile("]\\(([^):#]+)[)#]")
                            .matcher(Files.readString(readme))
                            .results()
                            .map(link -> readme.resolveSibling(link.group(1))))
                    .isNotEmpty()
                    .allSatisfy(target -> assertThat(target).exists());
        }
    }

    @Test
    void anUnusableEnvironmentIsMendedOrNamed() throws IOException {
        Path javaHome = Files.createDirectories(directory.resolve("java/bin")).getParent();
        Files.copy(Path.of(JAVA_HOME, "release"), javaHome.resolve("release"));
        Path java = Files.writeString(javaHome.resolve("bin/java"), "#!/bin/sh\ncat && echo \"$LC_ALL\"\n");
        assertThat(java.toFile().setExecutable(true)).isTrue();
        Program shell = Program.of("bash", "-c")
                .withVariables(Map.of("JAVA_HOME", javaHome.toString(), "KEELMQ", home + "/bin/keelmq"));

        assertThat(shell.read("LC_ALL=xx_YY.UTF-8 \"$KEELMQ\" produce <&-")).isEqualTo("C.UTF-8");
        assertThat(shell.attempt("ulimit -n 100; \"$KEELMQ\" dev").err()).contains("raise 'ulimit -n'");
    }

    @Test
    void bashCompletesItsCommands() throws IOException {
        Path script =
                Files.writeString(directory.resolve("completion"), keelmq("").read("completion"));
        String typing = """
                source "$0"
                COMP_WORDS=(keelmq topic cr) COMP_CWORD=2 COMP_LINE='keelmq topic cr'
                _complete_keelmq
                echo "${COMPREPLY[@]}"
                """;

        assertThat(Program.of("bash", "-c", typing).read(script.toString())).isEqualTo("create");
    }

    @Test
    void aServerLeavesALargeMachineToThePageCache() {
        Program onLargeMachine = Program.of(home.resolve("bin/keelmq").toString())
                .withVariables(
                        Map.of("JAVA_HOME", JAVA_HOME, "_JAVA_OPTIONS", "-XX:MaxRAM=256g -XX:+PrintCommandLineFlags"));

        assertThat(onLargeMachine.run("broker", "--help").err()).contains("-XX:MaxHeapSize=" + (1 << 30));
        assertThat(keelmq("-Xmx2g -XX:+PrintCommandLineFlags")
                        .run("broker", "--help")
                        .err())
                .contains("-XX:MaxHeapSize=" + (2L << 30));
    }

    @Test
    void theCacheIsUsedOnlyWhileItFitsAndIsNeverNeeded() throws IOException {
        keelmq("").run("prepare-cache");
        assertThat(usesCache()).isTrue();
        for (String options : new String[] {"", "-XX:+UseZGC", "-Xshare:off", "-XX:+UseCompactObjectHeaders"}) {
            assertStartsQuietly(options);
        }

        Path cache = only(home, "*.aot");
        Path kept = Files.copy(cache, directory.resolve("kept"));
        Files.delete(cache);
        Files.writeString(cache, "not a cache");
        assertStartsQuietly("");

        Files.delete(cache);
        Files.move(kept, cache);
        Files.write(only(home.resolve("lib"), "keelmq-broker-*"), "changed".getBytes(UTF_8), StandardOpenOption.APPEND);
        assertThat(usesCache()).isFalse();
    }

    /** {@code .ci/run} links that name to a JDK 17's {@code java}. */
    @Test
    @NeedsTools("java-17")
    void anApplicationOnJava17UsesTheSdksJars() {
        String address = "127.0.0.1:" + Ports.free();
        Process cluster = Jvm.start(keelmq("")
                .with("dev", "--dir", directory.resolve("data").toString(), "--port", address.split(":", -1)[1])
                .builder()
                .redirectErrorStream(true)
                .redirectOutput(directory.resolve("dev.log").toFile()));
        try {
            patiently()
                    .untilAsserted(() ->
                            assertThat(directory.resolve("dev.log")).content().contains("KeelMQ ready"));
            Path source = home.resolve("deploy/examples/src/main/java/io/keelmq/examples/OrderPipeline.java");

            CommandResult application = Program.of("java-17", "--show-version", "-cp", home + "/sdk/*")
                    .run(source.toString(), address);

            assertThat(application.out()).containsPattern("^\\w+ 17").contains("shipped", "gave up on");
        } finally {
            cluster.destroyForcibly().onExit().join();
        }
    }

    private boolean usesCache() {
        return keelmq("-Xlog:class+load=info:stdout")
                .read("--version")
                .contains("io.keelmq.cli.Keelmq source: shared objects file");
    }

    private void assertStartsQuietly(String options) {
        CommandResult version = keelmq(options).run("--version");
        assertThat(version.out()).as(options).matches("KeelMQ \\d\\S+\n");
        assertThat(version.err()).as(options).isEmpty();
    }

    private Program keelmq(String options) {
        return Program.of(home.resolve("bin/keelmq").toString())
                .withVariables(Map.of("JAVA_HOME", JAVA_HOME, "KEELMQ_JAVA_OPTS", options));
    }

    private static Path only(Path folder, String glob) throws IOException {
        List<Path> found = new ArrayList<>();
        try (DirectoryStream<Path> matches = Files.newDirectoryStream(folder, glob)) {
            matches.forEach(found::add);
        }
        assertThat(found).as(glob + " in " + folder).hasSize(1);
        return found.getFirst();
    }
}

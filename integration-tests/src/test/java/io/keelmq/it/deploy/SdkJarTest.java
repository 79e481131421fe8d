package io.keelmq.it.deploy;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.container.Image;
import io.keelmq.it.tools.NeedsTools;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The jar of {@code keelmq-client}, alone and in applications whose own libraries are not the SDK's. */
@ExtendWith(Image.Packaged.class)
class SdkJarTest {
    private static final String SECRET = "the-long-secret-of-the-test-cluster";
    private static final Path APPLICATION = Path.of("src/test/resources/sdk/Application.java.txt");
    private static final String SUCCESS = "read [5000, 5000, 5000, 5000, 5000], epoll " + OS.LINUX.isCurrentOs();

    @TempDir
    Path directory;

    @Test
    void nothingInItCanCollideWithAnApplicationsOwn() throws IOException {
        try (ZipFile jar = new ZipFile(MavenProject.sdkJar().toFile())) {
            assertThat(
                            jar.stream()
                                    .filter(entry -> !entry.isDirectory())
                                    .map(ZipEntry::getName)
                                    .filter(
                                            name -> !name.matches(
                                                    "io/keelmq/(client|shaded)/.*|META-INF/(services/io.keelmq.shaded.*"
                                                            + "|native/libio_keelmq_shaded_.*|MANIFEST.MF|(LICENSE|NOTICE|license).*)")))
                    .isEmpty();
        }
        String dependencies =
                Files.readString(MavenProject.sdkPom()).replaceAll("(?s)<exclusions>.*?</exclusions>", "");
        assertThat(Pattern.compile("(?s)<dependency>.*?</dependency>")
                        .matcher(dependencies)
                        .results()
                        .map(MatchResult::group)
                        .filter(it -> !it.contains("<scope>test") && !it.contains("<optional>true")))
                .singleElement()
                .asString()
                .contains("slf4j-api");
    }

    @Test
    @Tag("slow")
    void itRunsWithOnlySlf4jBesideIt() throws Exception {
        Authority authority = new Authority(directory, "ours");
        Authority.Issued carl = authority.issue("carl", it -> it);
        byte[] pkcs8 =
                Base64.getMimeDecoder().decode(Files.readString(carl.key()).replaceAll("-----.*-----", ""));
        Path bareKey = Files.writeString(
                directory.resolve("bare.key"),
                "-----BEGIN EC PRIVATE KEY-----\n"
                        + Base64.getMimeEncoder()
                                .encodeToString(PrivateKeyInfo.getInstance(pkcs8)
                                        .getPrivateKey()
                                        .getOctets())
                        + "\n-----END EC PRIVATE KEY-----\n");
        Path source = Files.copy(APPLICATION, directory.resolve("Application.java"));
        try (LocalCluster cluster = cluster()
                .settings(Settings.of(authority.server("server").settings()))
                .set("cluster-secret", SECRET)
                .set("store.segment-size", "8MiB")
                .start()) {
            String output = Program.of(
                            Jvm.JAVA.getFirst(),
                            "-XX:TieredStopAtLevel=1",
                            "-cp",
                            Program.CHECKOUT + "/deploy/distribution/target/keelmq/sdk/*")
                    .read(
                            source.toString(),
                            cluster.nameserverAddress(),
                            SECRET,
                            "orders",
                            carl.authority().toString(),
                            carl.certificate().toString(),
                            bareKey.toString());

            assertThat(output).isEqualTo(SUCCESS);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"3.5.16", "4.2.0"})
    @Tag("long")
    @NeedsTools("mvn")
    @Timeout(600)
    void itRunsInSpringBoot(String version) throws IOException {
        assertRuns(
                new MavenProject(directory)
                        .springBoot(version)
                        .dependency("io.netty:netty-handler")
                        .dependency("io.micrometer:micrometer-core")
                        .source(
                                "example/Application.java",
                                "package example;\n"
                                        + Files.readString(APPLICATION)
                                                .replace(
                                                        "public class",
                                                        "@org.springframework.boot.autoconfigure.SpringBootApplication public class")
                                                .replace(
                                                        "KeelClient.Builder builder",
                                                        "org.springframework.boot.SpringApplication.run(Application.class); KeelClient.Builder builder")
                                                .replace(
                                                        ".credentials(",
                                                        ".meterRegistry(new io.micrometer.core.instrument.simple.SimpleMeterRegistry()).credentials(")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"3.25.8", "4.32.1"})
    @Tag("long")
    @NeedsTools("mvn")
    @Timeout(600)
    void itRunsBesideAnotherProtobuf(String version) throws IOException {
        assertRuns(new MavenProject(directory)
                .dependency("com.google.protobuf:protobuf-java:" + version)
                .withLibraryFolder("Application")
                .source(
                        "Application.java",
                        Files.readString(APPLICATION)
                                .replace(
                                        "\"x\".repeat(5_000)",
                                        "com.google.protobuf.StringValue.of(\"x\".repeat(4_997)).toByteArray()")));
    }

    @Test
    @Tag("long")
    @NeedsTools("mvn")
    @Timeout(600)
    void itRunsFromAJarWithDependencies() throws IOException {
        assertRuns(new MavenProject(directory)
                .assembled("Application")
                .source("Application.java", Files.readString(APPLICATION)));
    }

    private void assertRuns(MavenProject project) throws IOException {
        Program application = project.build();
        try (LocalCluster cluster = cluster()
                .set("cluster-secret", SECRET)
                .set("store.segment-size", "8MiB")
                .start()) {
            assertThat(application.read(cluster.nameserverAddress(), SECRET, "orders"))
                    .contains(SUCCESS);
        }
    }

    private LocalCluster.Builder cluster() {
        return LocalCluster.in(directory.resolve("cluster")).replicas(1);
    }
}

package io.keelmq.it.console;

import static io.keelmq.it.cli.Shell.assertOneClearLine;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.Durability;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Permission;
import io.keelmq.client.Producer;
import io.keelmq.console.Console;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Ports;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.tls.TlsContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.net.SocketFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.LoggerFactory;

/** Whom the console lets in. The requests are written by hand, as a browser would not send most of them. */
class ConsoleAccessTest {
    private static final String SECRET = "the-long-secret-of-the-console-test";

    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(cluster -> cluster.shards(1).replicas(1));

    private SocketFactory sockets = SocketFactory.getDefault();
    private Console console;

    @BeforeEach
    void start() throws IOException {
        console = Console.start(
                new Console.Access(
                        new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0),
                        null,
                        Set.of("keel.example"),
                        false,
                        false),
                CLUSTER.servers()::connection);
    }

    @AfterEach
    void stop() {
        console.close();
    }

    @Test
    void itAnswersOnlyToItsOwnNamesExceptForHealthChecks() throws IOException {
        for (String host : List.of("localhost:9880", "127.0.0.1:1", "[::1]:9880", "Keel.Example")) {
            assertThat(request("GET /topics", "", "Host: " + host))
                    .contains(" 200 ", "Content-Security-Policy: default-src 'none'; script-src 'self';");
        }
        for (String host : List.of("other.example", "localhost.other.example", "127.0.0.1.other.example")) {
            assertThat(request("GET /topics", "", "Host: " + host))
                    .contains(" 403 ", "--host")
                    .doesNotContain("<html");
        }
        assertThat(request("GET /health/ready", "")).matches("(?s)HTTP/1.. 200 .*");
    }

    @Test
    void onlyAPostFromItsOwnPagesChangesAnything() throws IOException {
        String form = "topic=guarded&queues=1";
        for (String origin :
                List.of("X-None: 1", "Origin: null", "Origin: http://other.example", "Origin: http://localhost:1")) {
            assertThat(request("POST /topics/create", form, "Host: localhost:9880", origin))
                    .contains(" 403 ");
        }
        assertThat(request("GET /topics/create?" + form, "", "Host: localhost:9880"))
                .contains(" 200 ");
        assertThat(CLUSTER.client().admin().listTopics("guarded")).isEmpty();

        assertThat(request("POST /topics/create", form, "Host: localhost:9880", "Origin: http://localhost:9880"))
                .contains(" 303 ");
        assertThat(CLUSTER.client().admin().listTopics("guarded")).hasSize(1);
    }

    @Test
    void badParametersAreExplainedAndAShardWithoutASlaveIsReadFromItsMaster() throws IOException {
        CLUSTER.client().admin().createTopic("plain", 1);
        try (Producer producer = CLUSTER.client().producer().build()) {
            producer.send(Message.to("plain").body("hello").build()).join();
        }
        assertThat(request("GET /topic?topic=plain", "", "Host: localhost")).contains("hello", "The master was used");
        for (String query : List.of(
                "",
                "topic=a+b",
                "topic=plain&queue=1",
                "topic=plain&queue=-1",
                "topic=plain&queue=9999999999",
                "topic=plain&from=offset",
                "topic=plain&from=time&time=noon")) {
            assertThat(request("GET /topic?" + query, "", "Host: localhost"))
                    .as(query)
                    .contains(" 400 ", "That cannot be done");
        }
    }

    @Test
    @Tag("slow")
    void theNewestMessageIsShownThoughAPageOfThemIsMoreThanAScanMayRead() throws IOException {
        CLUSTER.client().admin().createTopic("large", 1);
        try (Producer producer =
                CLUSTER.client().producer().durability(Durability.SAFE).build()) {
            for (int i = 0; i < 40; i++) {
                producer.send(Message.to("large")
                                .key("key-" + i)
                                .body(new byte[2 << 20])
                                .build())
                        .join();
            }
        }

        assertThat(request("GET /topic?topic=large", "", "Host: localhost"))
                .contains("key-39", "Next")
                .doesNotContain("unfinished");
    }

    @Test
    void itStartsWithoutItsClusterAndSaysSo() throws IOException {
        console.close();
        String nobody = "127.0.0.1:" + Ports.free();
        console = Console.start(Console.Access.loopback(0), () -> KeelClient.builder(nobody));

        assertThat(request("GET /", "", "Host: localhost")).contains(" 503 ", "The cluster does not answer", nobody);
    }

    /** The port is taken on loopback, so that Linux would refuse the bind even if the console tried it. */
    @Test
    @EnabledOnOs(OS.LINUX)
    void offLoopbackItNeedsHttpsAndAuthenticationOrToBeToldOtherwise() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.ofLiteral("127.0.0.1"))) {
            String line =
                    "console --nameserver " + CLUSTER.nameserverAddress() + " --listen 0.0.0.0:" + taken.getLocalPort();

            assertOneClearLine(run(line), "--https-certificate", "--insecure");
            assertOneClearLine(run(line + " --insecure"), "no authentication", "--allow-anonymous");
            assertOneClearLine(run(line + " --insecure --allow-anonymous"), "cannot listen");
        }
    }

    @Test
    @Tag("slow")
    void overHttpsEachVisitorLogsInAndIsLoggedThoughTheConsolesCertificateNamesAUser(@TempDir Path directory)
            throws Exception {
        Authority.Issued certificate = new Authority(directory, "authority").server("server");
        Logger audit = (Logger) LoggerFactory.getLogger("io.keelmq.console.audit");
        ListAppender<ILoggingEvent> log = new ListAppender<>();
        log.start();
        audit.setLevel(Level.INFO);
        audit.addAppender(log);
        try (LocalCluster cluster = LocalCluster.in(directory.resolve("data"))
                .replicas(1)
                .settings(Settings.of(certificate.settings())
                        .with("cluster-secret", SECRET)
                        .with("store.segment-size", "8MiB"))
                .start()) {
            cluster.client().admin().createUser("server", null);
            cluster.client().admin().grant("server", Permission.cluster());
            console.close();
            console = Console.start(
                    new Console.Access(
                            new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0),
                            TlsContext.forBrowsers(certificate.certificate(), certificate.key())
                                    .jdk(),
                            Set.of(),
                            false,
                            false),
                    cluster::connection);
            sockets = TlsContext.forClient(certificate.authority()).jdk().getSocketFactory();
            String host = "Host: localhost";
            String origin = "Origin: https://localhost";

            assertThat(request("GET /users", "", host)).contains(" 401 ");
            assertThat(request("POST /login", "user=server&secret=any-secret", host, origin))
                    .contains(" 401 ");
            String welcome = request("POST /login", "next=//other.example&user=admin&secret=" + SECRET, host, origin);
            assertThat(welcome).contains("Location: /\r", "Secure", "HttpOnly", "SameSite=Strict");
            String cookie = welcome.replaceFirst("(?s).*Set-(Cookie: [^;]+).*", "$1");
            assertThat(request("POST /users/create", "user=bob&secret=bobs-secret", host, origin, cookie))
                    .contains(" 303 ");
            request("POST /logout", "", host, origin, cookie);
            assertThat(request("GET /users", "", host, cookie)).contains(" 401 ");

            assertThat(log.list)
                    .extracting(ILoggingEvent::getFormattedMessage)
                    .contains("admin from 127.0.0.1: Created user bob.")
                    .noneMatch(line -> line.contains("bobs-secret") || line.contains(SECRET));
        } finally {
            audit.detachAppender(log);
        }
    }

    private static CommandResult run(String line) {
        return Shell.runAsGiven(line, new byte[0]);
    }

    /** Returns the whole response. */
    private String request(String line, String form, String... headers) throws IOException {
        String head =
                Stream.concat(Stream.of(line + " HTTP/1.0"), Stream.of(headers)).collect(Collectors.joining("\r\n"));
        try (Socket socket =
                sockets.createSocket("127.0.0.1", URI.create(console.url()).getPort())) {
            socket.getOutputStream()
                    .write((head + "\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: "
                                    + form.length() + "\r\n\r\n" + form)
                            .getBytes(StandardCharsets.UTF_8));
            return new String(socket.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        }
    }
}

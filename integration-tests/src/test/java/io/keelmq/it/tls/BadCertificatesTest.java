package io.keelmq.it.tls;

import static io.keelmq.it.cli.Shell.assertOneClearLine;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.broker.Broker;
import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.it.cli.Shell;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Authority.Issued;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** What a user is told for each way of getting TLS wrong, against a cluster whose users log in by certificate. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class BadCertificatesTest {
    private static final List<Socket> STALLED = new ArrayList<>();

    @TempDir
    static Path folder;

    private static Authority authority;
    private static Issued server;
    private static Issued alice;
    private static Issued stranger;
    private static Issued expired;
    private static LocalCluster cluster;

    @BeforeAll
    static void start() throws Exception {
        authority = new Authority(folder, "ours");
        server = authority.server("server");
        alice = authority.issue("alice", it -> it.rsa2048().addExtendedKeyUsageClientAuth());
        stranger = new Authority(folder, "theirs").server("stranger");
        expired = authority.issue(
                "old",
                it -> it.addSanIpAddress("127.0.0.1").notAfter(Instant.now().minus(Duration.ofDays(1))));
        Path secret = Files.writeString(folder.resolve("secret"), "the secret of this test's own cluster");
        cluster = secured("strict").set("cluster-secret-file", secret).start();
        for (Address port : ports()) {
            Socket socket = new Socket(port.host(), port.port());
            socket.getOutputStream().write(new byte[] {0x16, 0x03, 0x03});
            STALLED.add(socket);
        }
    }

    @AfterAll
    static void stop() throws IOException {
        cluster.close();
    }

    @Test
    void aGoodCertificateIsItsUsersLogin() throws Exception {
        Shell shell = new Shell(cluster.nameserverAddress());
        String admin = as(server) + " --user admin --secret-file " + folder.resolve("secret");
        shell.run("topic create orders --queues 1" + admin).succeeded();
        shell.run("user create alice --certificate" + admin).succeeded();
        shell.run("acl grant alice produce --topics orders" + admin).succeeded();
        shell.run("acl grant alice consume --topics orders" + admin).succeeded();
        shell.run("produce orders" + as(alice), "paid\n").succeeded();

        assertThat(shell.run("consume orders --until-end" + as(alice))
                        .succeeded()
                        .out())
                .isEqualTo("paid\n");
        assertOneClearLine(shell.run("topic delete orders --yes" + as(alice)), "alice");
        assertOneClearLine(list(as(authority.issue("bob", it -> it))), "the certificate names 'bob'");
    }

    @Test
    void aClientIsToldWhatIsWrongWithItsCertificate() {
        assertOneClearLine(list(" --tls-ca " + authority.file()), "requires a client certificate");
        assertOneClearLine(list(as(stranger)), "refuses this end's certificate");
        assertOneClearLine(list(as(expired)), "old.pem expired at");
        assertOneClearLine(list(" --tls-certificate " + alice.certificate()), "--tls-key");
    }

    @Test
    void aClientIsToldWhatIsWrongWithTheServersCertificate() throws IOException {
        assertOneClearLine(list(" --tls-ca " + stranger.authority()), "signed by 'CN=ours'", "theirs/ca.pem");
        assertOneClearLine(list(" --tls"), "not an authority in the JVM's trust store");
        Shell byName = new Shell(cluster.nameserverAddress().replace("127.0.0.1", "localhost"));
        assertOneClearLine(byName.run("topic list" + as(alice)), "is for 127.0.0.1, not for localhost");

        try (ServerSocket lapsed = unchecked(expired)
                .getServerSocketFactory()
                .createServerSocket(0, 8, InetAddress.getLoopbackAddress())) {
            Thread.startVirtualThread(() -> readOnce(lapsed));
            Shell shell = new Shell("127.0.0.1:" + lapsed.getLocalPort());
            assertOneClearLine(shell.run("topic list" + as(alice)), "'CN=old' expired at");
        }
    }

    @Test
    void plaintextMeetingTlsIsNamedFromEitherSide() throws IOException {
        assertOneClearLine(list(""), "it uses TLS, and this end does not");
        try (LocalCluster plain =
                LocalCluster.in(folder.resolve("plain")).shards(0).start()) {
            assertOneClearLine(
                    new Shell(plain.nameserverAddress()).run("topic list" + as(alice)), "it does not use TLS");
        }
    }

    @Test
    void serversRefuseAClientThatInsistsOnAnExpiredCertificate() throws IOException {
        for (Address port : ports()) {
            try (Socket socket = unchecked(expired).getSocketFactory().createSocket(port.host(), port.port())) {
                socket.setSoTimeout((int) ProcessCluster.PATIENCE.toMillis());
                assertThatThrownBy(() -> socket.getInputStream().read())
                        .isInstanceOf(SSLException.class)
                        .hasMessageContaining("certificate");
            }
        }
    }

    @Test
    @Tag("slow")
    void aSendNamesTheBrokersRefusal() throws IOException {
        // With the first cluster's secret, because the ZooKeepers of one JVM share theirs.
        Path secret = folder.resolve("secret");
        try (LocalCluster lenient = secured("lenient")
                        .set("cluster-secret-file", secret)
                        .setOnNameserver("tls.client-certificates", "optional")
                        .start();
                KeelClient keel = KeelClient.builder(lenient.nameserverAddress())
                        .tls(authority.file())
                        .credentials("admin", Files.readString(secret))
                        .connect()) {
            keel.admin().createTopic("orders", 1);
            Producer producer =
                    keel.producer().sendTimeout(Duration.ofSeconds(3)).build();

            assertThatThrownBy(() -> producer.send(
                                    Message.to("orders").body(new byte[1]).build())
                            .join())
                    .hasMessageContaining("requires a client certificate");
        }
    }

    @Test
    void aServerDoesNotStartWithACertificateThatItsPeersWouldRefuse() throws Exception {
        Issued serverOnly =
                authority.issue("half", it -> it.addSanIpAddress("127.0.0.1").addExtendedKeyUsageServerAuth());

        assertRefusesToStart(expired.settings(), "old.pem expired at");
        assertRefusesToStart(
                authority.issue("far", it -> it.addSanDnsName("far")).settings(), "not for 127.0.0.1");
        assertRefusesToStart(serverOnly.settings(), "add clientAuth");
        assertRefusesToStart(
                new Issued(stranger.certificate(), stranger.key(), authority.file()).settings(), "not an authority");
        assertRefusesToStart(
                new Issued(server.certificate(), stranger.key(), authority.file()).settings(), "does not belong");
        assertRefusesToStart(Map.of("tls.ca", authority.file().toString()), "'tls.certificate' is missing");
    }

    /** Last, so that the deadline has been running during the other tests. */
    @Test
    @Order(Integer.MAX_VALUE)
    @Tag("slow")
    void aHandshakeThatStallsIsEnded() throws IOException {
        for (Socket socket : STALLED) {
            try (socket) {
                socket.setSoTimeout(30_000);
                assertThat(socket.getInputStream().readAllBytes()).hasSizeLessThan(100);
            }
        }
    }

    private static LocalCluster.Builder secured(String name) {
        return LocalCluster.in(folder.resolve(name))
                .replicas(1)
                .settings(Settings.of(server.settings()))
                .set("store.segment-size", "8MiB");
    }

    private static List<Address> ports() {
        return List.of(
                Address.parse(cluster.nameserverAddress()),
                cluster.broker("s1-a").address());
    }

    private static CommandResult list(String options) {
        return new Shell(cluster.nameserverAddress()).run("topic list" + options);
    }

    private static String as(Issued user) {
        return " --tls-ca " + authority.file() + " --tls-certificate " + user.certificate() + " --tls-key "
                + user.key();
    }

    private static void assertRefusesToStart(Map<String, String> tls, String words) {
        Settings settings = Settings.of(tls)
                .with(Map.of("shard", "s9", "name", "s9-a", "listen", "127.0.0.1:0"))
                .with("nameserver", cluster.nameserverAddress())
                .with("dir", folder.resolve("never").toString());
        assertThatThrownBy(() -> Broker.start(settings).close())
                .isInstanceOf(ConfigException.class)
                .hasMessageContaining(words);
    }

    /** A peer whose certificate was good when it started. */
    private static SSLContext unchecked(Issued issued) throws IOException {
        return ((JdkSslContext) SslContextBuilder.forServer(
                                issued.certificate().toFile(), issued.key().toFile())
                        .trustManager(issued.authority().toFile())
                        .sslProvider(SslProvider.JDK)
                        .build())
                .context();
    }

    private static void readOnce(ServerSocket listener) {
        try (Socket socket = listener.accept()) {
            assertThatThrownBy(() -> socket.getInputStream().read()).isInstanceOf(IOException.class);
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }
}

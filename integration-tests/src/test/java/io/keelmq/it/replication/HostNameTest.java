package io.keelmq.it.replication;

import static io.keelmq.it.replication.Traffic.patiently;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.CommandResult;
import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import io.netty.resolver.HostsFileEntriesProvider;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.net.spi.InetAddressResolver;
import java.net.spi.InetAddressResolverProvider;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import javax.security.auth.login.Configuration;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The JVMs here look names up in a file of the test's, and nowhere else. */
class HostNameTest {
    @Test
    @Tag("slow")
    void aBrokerLooksItsNameserverUpAgainEachTimeItConnects(@TempDir Path dir) throws IOException {
        Path hosts = Files.writeString(dir.resolve("hosts"), "127.0.0.1 localhost\n");
        try (ProcessCluster cluster = ProcessCluster.builder().shards(0).start()) {
            Address nameserver = Address.parse(cluster.nameserverAddresses());
            Node broker = cluster.addBroker("s1", "s1-a")
                    .jvm(Jvm.QUICK.withOptions("-Djdk.net.hosts.file=" + hosts))
                    .set("nameserver", "name_server.localhost:" + nameserver.port())
                    .launch();
            patiently().until(() -> broker.log().contains("No link to the nameserver"));

            Files.writeString(hosts, nameserver.host() + " name_server.localhost\n");

            assertThat(broker.awaitReady().log()).contains("Registered with the nameserver at name_server.localhost");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"jdk.net.hosts.file", Resolver.FILE})
    @Tag("slow")
    void theSdkFollowsAMovedHostThatTheJvmStillRemembers(String fileProperty, @TempDir Path dir) throws Exception {
        Path services = Files.createDirectories(dir.resolve("META-INF/services"));
        Files.writeString(
                services.resolve(InetAddressResolverProvider.class.getName()),
                fileProperty.equals(Resolver.FILE) ? Resolver.class.getName() : "");
        Authority authority = new Authority(dir, "ours");
        // The builder's own method takes no underscore.
        byte[] names = new GeneralNames(new GeneralName[] {
                    new GeneralName(GeneralName.iPAddress, "127.0.0.1"),
                    new GeneralName(GeneralName.dNSName, MovedHost.NAME)
                })
                .getEncoded();
        Authority.Issued server = authority.issue(
                "server", it -> it.addExtensionOctetString(Extension.subjectAlternativeName.getId(), false, names));
        try (LocalCluster cluster = LocalCluster.in(dir.resolve("cluster"))
                .replicas(1)
                .settings(Settings.of(server.settings()).with("tls.client-certificates", "optional"))
                .set("store.segment-size", "8MiB")
                .start()) {
            List<String> command = new ArrayList<>(Jvm.JAVA);
            command.addAll(Jvm.QUICK.options());
            command.addAll(List.of(
                    "-D" + fileProperty + "=" + dir.resolve("hosts"),
                    "-Dsun.net.inetaddr.ttl=3600",
                    "-cp",
                    dir + File.pathSeparator + System.getProperty("java.class.path"),
                    MovedHost.class.getName(),
                    String.valueOf(Address.parse(cluster.nameserverAddress()).port()),
                    authority.file().toString(),
                    dir.resolve("hosts").toString()));

            CommandResult.run(new ProcessBuilder(command), new byte[0]).succeeded();
        }
    }

    /** Answers from a file, and like DNS and the C library ignores case. */
    public static final class Resolver extends InetAddressResolverProvider implements InetAddressResolver {
        static final String FILE = "keelmq.test.hosts";

        @Override
        public InetAddressResolver get(Configuration configuration) {
            return this;
        }

        @Override
        public String name() {
            return FILE;
        }

        @Override
        public Stream<InetAddress> lookupByName(String host, LookupPolicy policy) {
            return HostsFileEntriesProvider.parser()
                    .parseSilently(new File(System.getProperty(FILE)))
                    .ipv4Entries()
                    .getOrDefault(host.toLowerCase(Locale.ROOT), List.of())
                    .stream();
        }

        @Override
        public String lookupByAddress(byte[] address) throws UnknownHostException {
            throw new UnknownHostException();
        }
    }

    static final class MovedHost {
        static final String NAME = "name_server.keel.localhost";

        private MovedHost() {}

        public static void main(String[] given) throws IOException {
            Path hosts = Path.of(given[2]);
            Address named = new Address(NAME, Integer.parseInt(given[0]));
            Files.writeString(hosts, "127.0.0.1 localhost other_name.localhost\n127.0.0.2 " + NAME + "\n");
            InetAddress old = InetAddress.getAllByName(NAME)[0];
            assertThat(named.resolve().getAddress()).isEqualTo(old);

            Files.writeString(hosts, "127.0.0.1 localhost other_name.localhost " + NAME + "\n");

            patiently()
                    .ignoreExceptionsInstanceOf(UnavailableException.class)
                    .untilAsserted(() -> connect(named, given[1]));
            assertThat(InetAddress.getAllByName(NAME)[0]).isEqualTo(old);
            assertThatThrownBy(() -> connect(new Address("other_name.localhost", named.port()), given[1]))
                    .hasMessageContaining("not for other_name.localhost");
        }

        private static void connect(Address nameserver, String authority) {
            KeelClient.builder(nameserver.toString())
                    .connectTimeout(Duration.ofMinutes(1))
                    .tls(Path.of(authority))
                    .connect()
                    .close();
        }
    }
}

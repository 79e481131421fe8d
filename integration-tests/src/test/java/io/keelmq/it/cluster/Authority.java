package io.keelmq.it.cluster;

import io.keelmq.client.KeelClient;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.function.UnaryOperator;

/** A certificate authority for one test, which writes PEM files into a folder. */
public final class Authority {
    private final Path folder;
    private final X509Bundle root;
    private final Path file;

    /** A certificate, its key, and the authority that signed it. */
    public record Issued(Path certificate, Path key, Path authority) {
        /** A server's settings, with mutual TLS. */
        public Map<String, String> settings() {
            return Map.of(
                    "tls.certificate", certificate.toString(),
                    "tls.key", key.toString(),
                    "tls.ca", authority.toString(),
                    "tls.client-certificates", "required");
        }

        public KeelClient.Builder client(String nameservers) {
            return KeelClient.builder(nameservers)
                    .connectTimeout(ProcessCluster.PATIENCE)
                    .tls(authority)
                    .certificate(certificate, key);
        }
    }

    public Authority(Path parent, String name) throws Exception {
        folder = Files.createDirectories(parent.resolve(name));
        root = named(name).setIsCertificateAuthority(true).buildSelfSigned();
        file = Files.writeString(folder.resolve("ca.pem"), root.getCertificatePEM());
    }

    public Path file() {
        return file;
    }

    /** For a server on 127.0.0.1. It does not name localhost. */
    public Issued server(String name) throws Exception {
        return issue(name, certificate -> certificate.addSanIpAddress("127.0.0.1"));
    }

    public Issued issue(String name, UnaryOperator<CertificateBuilder> change) throws Exception {
        X509Bundle issued = change.apply(named(name)).buildIssuedBy(root);
        return new Issued(
                Files.writeString(folder.resolve(name + ".pem"), issued.getCertificatePEM()),
                Files.writeString(folder.resolve(name + ".key"), issued.getPrivateKeyPEM()),
                file);
    }

    private static CertificateBuilder named(String name) {
        return new CertificateBuilder()
                .subject("CN=" + name)
                .notBefore(Instant.now().minus(Duration.ofDays(2)))
                .notAfter(Instant.now().plus(Duration.ofDays(2)));
    }
}

package io.keelmq.proto.tls;

import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.PKIXReason;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509ExtendedTrustManager;
import org.jspecify.annotations.Nullable;

/** Leaves each verdict on a peer's certificate to the JDK, and puts its refusals into plain words. */
final class Trust extends X509ExtendedTrustManager {
    /** Its message is the line for a person. */
    static final class Refusal extends CertificateException {
        private final String reason;

        Refusal(X509Certificate certificate, String reason, @Nullable Throwable cause) {
            super("its certificate " + Certificates.subject(certificate) + " " + reason, cause);
            this.reason = reason;
        }

        /** Completes "the certificate ...". */
        String reason() {
            return reason;
        }
    }

    private interface Check {
        void run() throws CertificateException;
    }

    private final Renewable<X509ExtendedTrustManager> jdk;
    private final String source;
    private final List<String> clientHosts;

    private Trust(Renewable<X509ExtendedTrustManager> jdk, String source, List<String> clientHosts) {
        this.jdk = jdk;
        this.source = source;
        this.clientHosts = clientHosts;
    }

    /** The authorities in this file, or without one the JVM's. */
    static Trust in(@Nullable Path file) {
        return new Trust(
                new Renewable<>(file == null ? List.of() : List.of(file), () -> read(file)),
                file == null ? "the JVM's trust store" : file.toString(),
                List.of());
    }

    private static X509ExtendedTrustManager read(@Nullable Path file) {
        try {
            TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
            factory.init(file == null ? null : storeOf(Pem.certificates(file)));
            return (X509ExtendedTrustManager) factory.getTrustManagers()[0];
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalArgumentException("cannot load the authorities for TLS: " + e.getMessage(), e);
        }
    }

    private static KeyStore storeOf(List<X509Certificate> authorities) throws GeneralSecurityException, IOException {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        for (X509Certificate authority : authorities) {
            store.setCertificateEntry("authority-" + store.size(), authority);
        }
        return store;
    }

    /** This trust, in clients whose certificates also name one of these hosts. */
    Trust withClientsFrom(List<String> hosts) {
        return new Trust(jdk, source, List.copyOf(hosts));
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) throws Refusal {
        explain(chain, null, () -> jdk.get().checkServerTrusted(chain, type));
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, Socket socket) throws Refusal {
        String host = ((SSLSocket) socket).getHandshakeSession().getPeerHost();
        // ZooKeeper makes its own sockets, and does not ask the JDK to check their hosts.
        explain(chain, host, () -> jdk.get().checkServerTrusted(chain, type, socket));
        checkHost(chain[0], host);
    }

    private static void checkHost(X509Certificate leaf, String host) throws Refusal {
        if (!Certificates.isFor(leaf, host)) {
            throw new Refusal(leaf, Certificates.notFor(leaf, host), null);
        }
    }

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type, SSLEngine engine) throws Refusal {
        String host = engine.getPeerHost();
        if (host != null && host.contains("_")) {
            // The JDK would refuse such a name whatever the certificate says, so it judges only the chain.
            checkServerTrusted(chain, type);
            checkHost(chain[0], host);
        } else {
            explain(chain, host, () -> jdk.get().checkServerTrusted(chain, type, engine));
        }
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) throws Refusal {
        checkClient(chain, () -> jdk.get().checkClientTrusted(chain, type));
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, Socket socket) throws Refusal {
        checkClient(chain, () -> jdk.get().checkClientTrusted(chain, type, socket));
    }

    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type, SSLEngine engine) throws Refusal {
        checkClient(chain, () -> jdk.get().checkClientTrusted(chain, type, engine));
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
        return jdk.get().getAcceptedIssuers();
    }

    private void checkClient(X509Certificate[] chain, Check check) throws Refusal {
        explain(chain, null, check);
        if (!clientHosts.isEmpty() && clientHosts.stream().noneMatch(host -> Certificates.isFor(chain[0], host))) {
            throw new Refusal(chain[0], Certificates.notFor(chain[0], String.join(" or ", clientHosts)), null);
        }
    }

    private void explain(X509Certificate[] chain, @Nullable String host, Check check) throws Refusal {
        try {
            check.run();
        } catch (CertificateException e) {
            throw new Refusal(chain[0], Certificates.outOfDate(chain).orElseGet(() -> reason(chain[0], host, e)), e);
        }
        // The JDK does not look at the dates of a certificate that is itself listed as an authority.
        String lapse = Certificates.outOfDate(chain[0]).orElse(null);
        if (lapse != null) {
            throw new Refusal(chain[0], lapse, null);
        }
    }

    private String reason(X509Certificate leaf, @Nullable String host, CertificateException failure) {
        if (failure.getCause() instanceof CertPathBuilderException
                || (failure.getCause() instanceof CertPathValidatorException invalid
                        && (invalid.getReason() == PKIXReason.NO_TRUST_ANCHOR
                                || invalid.getReason() == CertPathValidatorException.BasicReason.INVALID_SIGNATURE))) {
            return "is signed by " + Certificates.issuer(leaf) + ", which is not an authority in " + source;
        }
        if (host != null && !Certificates.isFor(leaf, host)) {
            return Certificates.notFor(leaf, host);
        }
        return "is refused: " + Certificates.oneLine(String.valueOf(failure.getMessage()));
    }
}

package io.keelmq.proto.tls;

import java.net.Socket;
import java.nio.file.Path;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * Shows this process's latest good certificate. The JDK's own key manager holds back a certificate whose authority the
 * server does not list, and the server could then only say that there was none.
 */
final class OwnKeys extends X509ExtendedKeyManager {
    /** A handshake asks for the chain and the key apart, and must get a pair even if a renewal comes between. */
    private record Named(String alias, Identity identity) {}

    private final Renewable<Identity> files;
    private Named latest;
    private Named previous;
    private int renewals;
    private volatile boolean mustSuitClients;

    /** The check throws an IllegalArgumentException for a certificate that must not be used. */
    OwnKeys(Path certificate, Path key, Consumer<Identity> check) {
        files = new Renewable<>(List.of(certificate, key), () -> {
            Identity identity = new Identity(certificate, key);
            check.accept(identity);
            checkUse(identity);
            return identity;
        });
        latest = new Named("keelmq-0", files.get());
        previous = latest;
    }

    /** Refuses this certificate, and any renewal, that could not be shown as a client's. */
    void requireClientUse() {
        mustSuitClients = true;
        checkUse(current().identity);
    }

    private void checkUse(Identity identity) {
        if (mustSuitClients && !Certificates.suitsClients(identity.leaf())) {
            throw identity.fault("cannot be used in mutual TLS; add clientAuth to its extended key usage");
        }
    }

    private synchronized Named current() {
        Identity identity = files.get();
        if (!identity.equals(latest.identity)) {
            previous = latest;
            renewals++;
            latest = new Named("keelmq-" + renewals, identity);
        }
        return latest;
    }

    private synchronized Identity named(String alias) {
        return (previous.alias.equals(alias) ? previous : latest).identity;
    }

    private @Nullable String alias(boolean asClient, String... keyTypes) {
        Named own = current();
        return Arrays.asList(keyTypes).contains(own.identity.keyType())
                        && (!asClient || Certificates.suitsClients(own.identity.leaf()))
                ? own.alias
                : null;
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return alias(true, keyTypes);
    }

    @Override
    public @Nullable String chooseEngineClientAlias(String[] keyTypes, Principal[] issuers, SSLEngine engine) {
        return alias(true, keyTypes);
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return alias(false, keyType);
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return alias(false, keyType);
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[] {current().alias};
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[] {current().alias};
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return named(alias).chain();
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return named(alias).key();
    }
}

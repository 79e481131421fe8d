package io.keelmq.proto.tls;

import java.net.Socket;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Map;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.X509ExtendedKeyManager;
import org.jspecify.annotations.Nullable;

/**
 * This process's certificate and key. The JDK's own key manager holds back a certificate whose authority the server
 * does not list, and the server could then only say that there was none.
 */
final class Identity extends X509ExtendedKeyManager {
    private static final String ALIAS = "keelmq";
    private static final Map<String, String> SIGNATURES =
            Map.of("RSA", "SHA256withRSA", "EC", "SHA256withECDSA", "EdDSA", "EdDSA", "Ed25519", "EdDSA");

    private final Path file;
    private final X509Certificate[] chain;
    private final PrivateKey key;

    Identity(Path certificateFile, Path keyFile) {
        file = certificateFile;
        chain = Pem.certificates(certificateFile).toArray(X509Certificate[]::new);
        key = Pem.key(keyFile, leaf().getPublicKey());
        if (!keysArePair()) {
            throw fault("does not belong to the key in " + keyFile + "; give a pair, with that certificate first");
        }
        Certificates.outOfDate(leaf()).ifPresent(reason -> {
            throw fault(reason);
        });
    }

    X509Certificate leaf() {
        return chain[0];
    }

    IllegalArgumentException fault(String reason) {
        return new IllegalArgumentException("the certificate in " + file + " " + reason);
    }

    private boolean keysArePair() {
        String algorithm = SIGNATURES.get(key.getAlgorithm());
        if (algorithm == null) {
            throw fault("has a key of type " + key.getAlgorithm() + "; use RSA, EC or Ed25519");
        }
        try {
            Signature signature = Signature.getInstance(algorithm);
            signature.initSign(key);
            byte[] signed = signature.sign();
            signature.initVerify(leaf().getPublicKey());
            return signature.verify(signed);
        } catch (SignatureException otherSize) {
            return false;
        } catch (GeneralSecurityException e) {
            throw fault("has a key that Java cannot use: " + e.getMessage());
        }
    }

    private @Nullable String alias(String... keyTypes) {
        String type = key.getAlgorithm().equals("Ed25519") ? "EdDSA" : key.getAlgorithm();
        return Arrays.asList(keyTypes).contains(type) ? ALIAS : null;
    }

    @Override
    public @Nullable String chooseClientAlias(String[] keyTypes, Principal[] issuers, Socket socket) {
        return Certificates.suitsClients(leaf()) ? alias(keyTypes) : null;
    }

    @Override
    public @Nullable String chooseEngineClientAlias(String[] keyTypes, Principal[] issuers, SSLEngine engine) {
        return Certificates.suitsClients(leaf()) ? alias(keyTypes) : null;
    }

    @Override
    public @Nullable String chooseServerAlias(String keyType, Principal[] issuers, Socket socket) {
        return alias(keyType);
    }

    @Override
    public @Nullable String chooseEngineServerAlias(String keyType, Principal[] issuers, SSLEngine engine) {
        return alias(keyType);
    }

    @Override
    public String[] getClientAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
    }

    @Override
    public String[] getServerAliases(String keyType, Principal[] issuers) {
        return new String[] {ALIAS};
    }

    @Override
    public X509Certificate[] getCertificateChain(String alias) {
        return chain.clone();
    }

    X509Certificate[] chain() {
        return chain.clone();
    }

    @Override
    public PrivateKey getPrivateKey(String alias) {
        return key;
    }
}

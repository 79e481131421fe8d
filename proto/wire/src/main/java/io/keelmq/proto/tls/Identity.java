package io.keelmq.proto.tls;

import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.SignatureException;
import java.security.cert.X509Certificate;
import java.util.Map;

/** A certificate and its key, as they were read at one time. */
final class Identity {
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

    /** As a key manager is asked for it. */
    String keyType() {
        return key.getAlgorithm().equals("Ed25519") ? "EdDSA" : key.getAlgorithm();
    }

    X509Certificate[] chain() {
        return chain.clone();
    }

    PrivateKey key() {
        return key;
    }
}

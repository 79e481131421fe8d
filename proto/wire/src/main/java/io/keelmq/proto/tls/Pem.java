package io.keelmq.proto.tls;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;

/** Reads PEM files. A bad one raises an IllegalArgumentException of one line, which shows nothing of the content. */
final class Pem {
    private static final int MAX_BYTES = 4 * 1024 * 1024;
    private static final Pattern BLOCK =
            Pattern.compile("-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END \\1-----", Pattern.DOTALL);

    private Pem() {}

    /** At least one, in the file's order. */
    static List<X509Certificate> certificates(Path file) {
        List<X509Certificate> certificates = new ArrayList<>();
        for (MatchResult block : blocks(file, "CERTIFICATE")) {
            try {
                certificates.add((X509Certificate) CertificateFactory.getInstance("X.509")
                        .generateCertificate(new ByteArrayInputStream(decode(block))));
            } catch (CertificateException | IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "certificate " + (certificates.size() + 1) + " in " + file + " is damaged; copy it again", e);
            }
        }
        return certificates;
    }

    /** The file's private key, which must be of this public key's kind. */
    static PrivateKey key(Path file, PublicKey kind) {
        MatchResult block = blocks(file, "PRIVATE KEY").get(0);
        if (block.group(1).startsWith("ENCRYPTED") || block.group(2).contains("Proc-Type:")) {
            throw new IllegalArgumentException(
                    "the key in " + file + " has a passphrase; write a copy without one, as with 'openssl pkey'");
        }
        try {
            byte[] pkcs8 = block.group(1).equals("PRIVATE KEY") ? decode(block) : asPkcs8(decode(block), kind);
            return KeyFactory.getInstance(kind.getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(pkcs8));
        } catch (GeneralSecurityException | IOException | IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "the key in " + file + " is damaged, or is not the certificate's " + kind.getAlgorithm() + " key",
                    e);
        }
    }

    /** The JDK reads only PKCS #8, but many tools write the bare key of PKCS #1 or SEC 1, which that wraps. */
    private static byte[] asPkcs8(byte[] bare, PublicKey kind) throws IOException {
        AlgorithmIdentifier algorithm =
                SubjectPublicKeyInfo.getInstance(kind.getEncoded()).getAlgorithm();
        return new PrivateKeyInfo(algorithm, bare).getEncoded();
    }

    private static List<MatchResult> blocks(Path file, String kind) {
        String text = read(file);
        List<MatchResult> blocks = BLOCK.matcher(text)
                .results()
                .filter(block -> block.group(1).endsWith(kind))
                .toList();
        if (blocks.isEmpty()) {
            throw new IllegalArgumentException(
                    file + " has no '-----BEGIN " + kind + "-----' block; give a PEM file that has one");
        }
        if (text.indexOf("-----BEGIN " + kind, blocks.get(blocks.size() - 1).end()) >= 0) {
            throw new IllegalArgumentException(file + " ends in the middle of a block; copy it again");
        }
        return blocks;
    }

    private static byte[] decode(MatchResult block) {
        return Base64.getMimeDecoder().decode(block.group(2));
    }

    private static String read(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            return new String(in.readNBytes(MAX_BYTES), ISO_8859_1);
        } catch (NoSuchFileException e) {
            throw new IllegalArgumentException("the PEM file " + file + " does not exist", e);
        } catch (IOException e) {
            throw new IllegalArgumentException(
                    "cannot read " + file + "; check that it is a file, and its permissions", e);
        }
    }
}

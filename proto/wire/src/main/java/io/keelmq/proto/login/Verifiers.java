package io.keelmq.proto.login;

import com.google.protobuf.ByteString;
import com.ongres.scram.common.ScramMechanism;
import io.keelmq.proto.access.ScramVerifier;
import io.keelmq.proto.access.ScramVerifiers;
import io.keelmq.proto.access.SecretHash;
import java.security.MessageDigest;

/** Makes and checks what a server keeps of a user's secret. */
public final class Verifiers {
    /** Kafka's clients hash on every connection, so this cannot be much higher. */
    public static final int ITERATIONS = 8_192;

    public static final int SALT_BYTES = 16;

    /** RFC 7677's least. */
    static final int MIN_ITERATIONS = 4_096;

    static final int MAX_ITERATIONS = 5_000_000;

    private static final int SHA_256_BYTES = 32;
    private static final int SHA_512_BYTES = 64;
    private static final int MIN_SECRET_LENGTH = 8;
    private static final int MAX_SECRET_LENGTH = 1_024;

    private Verifiers() {}

    public static String checkLength(String secret) {
        if (secret.length() < MIN_SECRET_LENGTH || secret.length() > MAX_SECRET_LENGTH) {
            throw new IllegalArgumentException(
                    "a secret must have " + MIN_SECRET_LENGTH + " to " + MAX_SECRET_LENGTH + " characters");
        }
        return secret;
    }

    /** For both of SCRAM's mechanisms, with new salts. */
    public static ScramVerifiers of(String secret) {
        checkLength(secret);
        return ScramVerifiers.newBuilder()
                .setSha256(derive(ScramMechanism.SCRAM_SHA_256, secret, ScramKeys.random(SALT_BYTES), ITERATIONS))
                .setSha512(derive(ScramMechanism.SCRAM_SHA_512, secret, ScramKeys.random(SALT_BYTES), ITERATIONS))
                .build();
    }

    public static ScramVerifier sha256(String secret, ByteString salt, int iterations) {
        return derive(ScramMechanism.SCRAM_SHA_256, secret, salt, iterations);
    }

    public static ScramVerifier sha512(String secret, ByteString salt, int iterations) {
        return derive(ScramMechanism.SCRAM_SHA_512, secret, salt, iterations);
    }

    /** Release 1's hash is what SCRAM calls the salted password, so it converts without the secret. */
    public static ScramVerifiers convert(SecretHash hash) {
        if (hash.getHash().size() != SHA_256_BYTES) {
            throw new IllegalArgumentException("a secret's hash needs " + SHA_256_BYTES + " bytes");
        }
        ScramKeys keys =
                new ScramKeys(ScramMechanism.SCRAM_SHA_256, hash.getHash().toByteArray());
        return ScramVerifiers.newBuilder()
                .setSha256(keys.verifier(hash.getSalt(), hash.getIterations()))
                .build();
    }

    /** Checks a plain secret, which takes as long as its iterations do. */
    public static boolean matches(ScramVerifier stored, String secret) {
        return MessageDigest.isEqual(
                sha256(secret, stored.getSalt(), stored.getIterations())
                        .getStoredKey()
                        .toByteArray(),
                stored.getStoredKey().toByteArray());
    }

    /** Refuses verifiers that would be cheap to attack, or would hold a client up. */
    public static ScramVerifiers check(ScramVerifiers verifiers) {
        if (!isSound(verifiers.getSha256(), SHA_256_BYTES)
                || (verifiers.hasSha512() && !isSound(verifiers.getSha512(), SHA_512_BYTES))) {
            throw new IllegalArgumentException("a secret's verifier needs keys of its hash's size, a salt of "
                    + SALT_BYTES + " bytes, and " + MIN_ITERATIONS + " to " + MAX_ITERATIONS + " iterations");
        }
        return verifiers;
    }

    private static boolean isSound(ScramVerifier verifier, int keyBytes) {
        return verifier.getSalt().size() == SALT_BYTES
                && verifier.getStoredKey().size() == keyBytes
                && verifier.getServerKey().size() == keyBytes
                && verifier.getIterations() >= MIN_ITERATIONS
                && verifier.getIterations() <= MAX_ITERATIONS;
    }

    private static ScramVerifier derive(ScramMechanism mechanism, String secret, ByteString salt, int iterations) {
        return ScramKeys.derive(mechanism, secret, salt, iterations).verifier(salt, iterations);
    }
}

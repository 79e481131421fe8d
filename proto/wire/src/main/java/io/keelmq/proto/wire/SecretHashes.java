package io.keelmq.proto.wire;

import com.google.protobuf.ByteString;
import io.keelmq.proto.access.SecretHash;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.SecureRandom;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;

/** Users' secrets as they are stored. Making or checking a hash takes a good part of a second, on purpose. */
public final class SecretHashes {
    private static final int ITERATIONS = 600_000;
    private static final int MAX_ITERATIONS = 5_000_000;
    private static final int SALT_BYTES = 16;
    private static final int HASH_BYTES = 32;
    private static final int MIN_SECRET_LENGTH = 8;
    private static final int MAX_SECRET_LENGTH = 1_024;

    /** Stands in for a user who does not exist, so that the time of a refusal does not tell. Nothing matches it. */
    public static final SecretHash OF_NOBODY = salted().build();

    private SecretHashes() {}

    public static String checkLength(String secret) {
        if (secret.length() < MIN_SECRET_LENGTH || secret.length() > MAX_SECRET_LENGTH) {
            throw new IllegalArgumentException(
                    "a secret must have " + MIN_SECRET_LENGTH + " to " + MAX_SECRET_LENGTH + " characters");
        }
        return secret;
    }

    public static SecretHash of(String secret) {
        SecretHash.Builder hash = salted();
        return hash.setHash(ByteString.copyFrom(derive(checkLength(secret), hash.build())))
                .build();
    }

    public static boolean matches(SecretHash stored, String secret) {
        return MessageDigest.isEqual(derive(secret, stored), stored.getHash().toByteArray());
    }

    /** Refuses a hash that would be cheap to attack, or would hold a server up. */
    public static SecretHash check(SecretHash hash) {
        if (hash.getSalt().size() != SALT_BYTES
                || hash.getHash().size() != HASH_BYTES
                || hash.getIterations() < ITERATIONS
                || hash.getIterations() > MAX_ITERATIONS) {
            throw new IllegalArgumentException("a secret's hash needs " + HASH_BYTES + " bytes, a salt of " + SALT_BYTES
                    + ", and " + ITERATIONS + " to " + MAX_ITERATIONS + " iterations");
        }
        return hash;
    }

    private static SecretHash.Builder salted() {
        byte[] salt = new byte[SALT_BYTES];
        new SecureRandom().nextBytes(salt);
        return SecretHash.newBuilder().setSalt(ByteString.copyFrom(salt)).setIterations(ITERATIONS);
    }

    private static byte[] derive(String secret, SecretHash how) {
        PBEKeySpec input = new PBEKeySpec(
                secret.toCharArray(), how.getSalt().toByteArray(), how.getIterations(), HASH_BYTES * Byte.SIZE);
        try {
            return SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                    .generateSecret(input)
                    .getEncoded();
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM lacks PBKDF2", e);
        }
    }
}

package io.keelmq.broker.core.timer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;

/** A user's id within a topic, as 128 bits of its SHA-256. Scheduled and prepared messages do not share ids. */
public record TimerId(int topicId, long high, long low) {
    public static TimerId of(int topicId, boolean prepared, String id) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            digest.update((byte) (prepared ? 1 : 0));
            ByteBuffer hash = ByteBuffer.wrap(digest.digest(id.getBytes(UTF_8)));
            return new TimerId(topicId, hash.getLong(), hash.getLong());
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JVM has SHA-256", e);
        }
    }
}

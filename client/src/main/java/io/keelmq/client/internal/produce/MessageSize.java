package io.keelmq.client.internal.produce;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.Message;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.wire.Limits;
import java.util.Map;

/** The limits on a message: here those that hold for every broker. Its own is known only once it is reached. */
final class MessageSize {
    private MessageSize() {}

    /** The most bytes that the message takes in a batch. It throws if that is too many. */
    static int check(Message message) {
        if (message.headers().size() > Limits.MAX_MESSAGE_HEADERS) {
            checkHeaderCount(message);
        }
        int encodedBytes = BatchWriter.maxMessageBytes(message.key(), message.tag(), message.headers(), message.body());
        if (encodedBytes > Limits.MAX_MESSAGE_BYTES) {
            long ownBytes = ownBytes(message);
            if (ownBytes > Limits.MAX_MESSAGE_BYTES) {
                throw tooLarge(ownBytes);
            }
            if (encodedBytes > Limits.MAX_MESSAGE_BYTES + Limits.BATCH_EXTRA_BYTES - BatchRecord.HEADER_BYTES) {
                throw tooLarge(encodedBytes);
            }
        }
        return encodedBytes;
    }

    private static void checkHeaderCount(Message message) {
        long own = message.headers().keySet().stream()
                .filter(name -> !name.startsWith(DeadLetter.HEADER_PREFIX))
                .count();
        if (own > Limits.MAX_MESSAGE_HEADERS || message.headers().size() >= BatchReader.MAX_HEADERS) {
            throw new MessageTooLargeException(
                    "a message has " + message.headers().size() + " headers: the limit is " + Limits.MAX_MESSAGE_HEADERS
                            + "; move some into its body");
        }
    }

    /** Without what a dead letter adds, so that any message can become one. */
    static long ownBytes(Message message) {
        byte[] key = message.key();
        String tag = message.tag();
        long bytes = message.body().length;
        bytes += key == null ? 0 : key.length;
        bytes += tag == null ? 0 : tag.getBytes(UTF_8).length;
        for (Map.Entry<String, byte[]> header : message.headers().entrySet()) {
            if (!header.getKey().startsWith(DeadLetter.HEADER_PREFIX)) {
                bytes += (long) header.getKey().getBytes(UTF_8).length + header.getValue().length;
            }
        }
        return bytes;
    }

    static MessageTooLargeException tooLargeFor(String shard, long bytes, int maxBytes) {
        return new MessageTooLargeException(
                "a message of " + bytes + " bytes is too large: shard '" + shard + "' takes " + maxBytes
                        + ", with key, tag and headers; split it, or raise its brokers' max-message-size");
    }

    private static MessageTooLargeException tooLarge(long bytes) {
        return new MessageTooLargeException("a message of " + bytes + " bytes is too large: no broker takes more than "
                + (Limits.MAX_MESSAGE_BYTES >> 20)
                + " MiB, with key, tag and headers; split it, or send a reference to it");
    }
}

package io.keelmq.broker.core.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;

/** Text in a control record: an int16 length, and that many bytes of UTF-8. */
public final class RecordText {
    private RecordText() {}

    /** What these take together, with their lengths. */
    public static int bytes(String... texts) {
        int bytes = 0;
        for (String text : texts) {
            bytes += Short.BYTES + text.getBytes(UTF_8).length;
        }
        return bytes;
    }

    public static ByteBuffer put(ByteBuffer record, String... texts) {
        for (String text : texts) {
            byte[] bytes = text.getBytes(UTF_8);
            record.putShort((short) bytes.length).put(bytes);
        }
        return record;
    }

    public static String get(ByteBuffer payload) {
        byte[] bytes = new byte[Short.toUnsignedInt(payload.getShort())];
        payload.get(bytes);
        return bytes.length == 0 ? "" : new String(bytes, UTF_8);
    }
}

package io.keelmq.proto.batch;

import java.nio.charset.StandardCharsets;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/**
 * A batch's tag bits: the union of one bit for each of its messages. Tags share bits, so a broker may pass a batch
 * that holds no wanted message, but never skips one that does. The bits are stored, so the rule can never change.
 */
public final class Tags {
    /** The header that carries a message's tag. */
    public static final String HEADER = "keelmq.tag";

    static final byte[] HEADER_NAME = HEADER.getBytes(StandardCharsets.US_ASCII);

    private static final long UNTAGGED = 1;

    private Tags() {}

    /** Bit 0 for no tag; otherwise bit 1 + (the tag's {@link String#hashCode}, which Java fixes, modulo 63). */
    public static long bit(@Nullable String tag) {
        return tag == null ? UNTAGGED : 2L << Math.floorMod(tag.hashCode(), 63);
    }

    /** The bits of a filter; 0, which takes everything, for no tags. */
    public static long bits(Collection<String> tags) {
        long bits = 0;
        for (String tag : tags) {
            bits |= bit(tag);
        }
        return bits;
    }
}

package io.keelmq.proto.config;

import io.keelmq.proto.wire.Names;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Byte counts as people write them. Every unit is a power of 1024: {@code 1g}, {@code 1GB} and {@code 1 GiB} agree. */
public final class Sizes {
    public static final long KIB = 1024;
    public static final long MIB = 1024 * KIB;
    public static final long GIB = 1024 * MIB;

    private static final String UNITS = "KMGT";
    private static final Pattern FORM = Pattern.compile("(\\d+(?:\\.\\d+)?)\\h*(?:([KMGT])I?)?B?");

    private Sizes() {}

    public static long parse(String text) {
        Matcher parts = FORM.matcher(text.strip().toUpperCase(Locale.ROOT));
        if (parts.matches()) {
            int power = parts.group(2) == null ? 0 : UNITS.indexOf(parts.group(2)) + 1;
            BigDecimal bytes = new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(1L << (10 * power)));
            boolean partOfAByte = power == 0 && parts.group(1).contains(".");
            if (!partOfAByte && bytes.toBigInteger().bitLength() < Long.SIZE) {
                return bytes.longValue();
            }
        }
        throw new IllegalArgumentException(Names.quote(text) + " is not a size; write one such as 512KiB or 1GiB");
    }

    /** For people: {@code 64 MiB}, {@code 1.5 GiB}. */
    public static String format(long bytes) {
        int power = Math.min((Long.SIZE - 1 - Long.numberOfLeadingZeros(Math.max(bytes, 1))) / 10, UNITS.length());
        if (power == 0) {
            return bytes + " B";
        }
        String number = String.format(Locale.ROOT, "%.1f", (double) bytes / (1L << (10 * power)));
        return number.replace(".0", "") + " " + UNITS.charAt(power - 1) + "iB";
    }
}

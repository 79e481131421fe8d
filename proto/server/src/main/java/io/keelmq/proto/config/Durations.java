package io.keelmq.proto.config;

import io.keelmq.proto.wire.Names;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lengths of time as people write them: {@code 200ms}, {@code 1.5s}, {@code 10 min}, {@code 3 days}. */
public final class Durations {
    private static final Pattern FORM = Pattern.compile("(\\d{1,9}(?:\\.\\d+)?)\\h*([a-z]*)");

    private Durations() {}

    public static Duration parse(String text) {
        Matcher parts = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (!parts.matches()) {
            throw notADuration(text);
        }
        BigDecimal count = new BigDecimal(parts.group(1));
        long unitMillis = switch (parts.group(2)) {
            case "ms" -> 1;
            case "s", "sec", "second", "seconds" -> 1_000;
            case "m", "min", "minute", "minutes" -> 60_000;
            case "h", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            default -> 0;
        };
        if (unitMillis == 0 && count.signum() != 0) {
            throw notADuration(text);
        }
        return Duration.ofMillis(count.multiply(BigDecimal.valueOf(unitMillis)).longValue());
    }

    private static IllegalArgumentException notADuration(String text) {
        return new IllegalArgumentException(
                Names.quote(text) + " is not a duration; write one with its unit, such as 200ms, 30s, 5m, 12h or 3d");
    }
}

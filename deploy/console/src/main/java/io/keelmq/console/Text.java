package io.keelmq.console;

import io.keelmq.proto.config.Sizes;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Figures for people, and users' text made fit to show. The templates do the escaping for HTML. */
final class Text {
    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT).withZone(ZoneOffset.UTC);

    private Text() {}

    /** Cut to this length, with an escape for each character that could hide or reorder the text around it. */
    static String block(String text, int maxLength) {
        StringBuilder shown = new StringBuilder();
        text.codePoints().limit(maxLength + 1L).forEach(character -> {
            if (isHidden(character)) {
                shown.append("\\u%04x".formatted(character));
            } else {
                shown.appendCodePoint(character);
            }
        });
        return shown.codePointCount(0, shown.length()) > maxLength
                ? shown.substring(0, shown.offsetByCodePoints(0, maxLength)) + "…"
                : shown.toString();
    }

    /** As {@link #block}, on one line. */
    static String line(String text, int maxLength) {
        return block(text, maxLength).replaceAll("\\s*[\\t\\r\\n]\\s*", " ");
    }

    /** A name or a label. */
    static String line(String text) {
        return line(text, 255);
    }

    private static boolean isHidden(int character) {
        return switch (Character.getType(character)) {
            case Character.CONTROL -> character != '\n' && character != '\t' && character != '\r';
            // The two joiners are part of ordinary words and emoji.
            case Character.FORMAT -> character != 0x200c && character != 0x200d;
            case Character.LINE_SEPARATOR, Character.PARAGRAPH_SEPARATOR, Character.SURROGATE -> true;
            default -> false;
        };
    }

    static String sentence(Throwable failure) {
        return sentence(String.valueOf(failure.getMessage()));
    }

    /** The SDK's reasons begin in lower case, and have no full stop. */
    static String sentence(String reason) {
        String text = line(reason, 1_000);
        return text.isEmpty()
                ? text
                : Character.toUpperCase(text.charAt(0)) + text.substring(1) + (text.endsWith(".") ? "" : ".");
    }

    static String number(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    static String count(long number, String noun) {
        return number(number) + " " + noun + (number == 1 ? "" : "s");
    }

    static String rate(double perSecond) {
        return perSecond > 0 && perSecond < 10
                ? String.format(Locale.ROOT, "%.1f", perSecond)
                : number(Math.round(perSecond));
    }

    static String bytes(double bytes) {
        return Sizes.format(Math.round(bytes));
    }

    static String millis(double millis) {
        return Double.isNaN(millis) ? "–" : rate(millis) + " ms";
    }

    /** Rounded down, to one unit. */
    static String duration(Duration time) {
        if (time.toDays() >= 2) {
            return time.toDays() + " days";
        } else if (time.toHours() >= 2) {
            return time.toHours() + " h";
        } else if (time.toMinutes() >= 2) {
            return time.toMinutes() + " min";
        }
        return time.toSeconds() >= 1 ? time.toSeconds() + " s" : time.toMillis() + " ms";
    }

    /** In UTC, as all the console's times are. */
    static String time(Instant time) {
        return TIME.format(time);
    }

    /** The first few, and how many more there are. */
    static String some(List<?> items, int max) {
        String first =
                items.stream().limit(max).map(item -> line(item.toString())).collect(Collectors.joining(", "));
        return items.size() > max ? first + " and " + number(items.size() - max) + " more" : first;
    }

    /** Such as {@code READ_ONLY} to {@code read only}. */
    static String word(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}

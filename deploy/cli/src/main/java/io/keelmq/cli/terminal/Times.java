package io.keelmq.cli.terminal;

import io.keelmq.proto.config.Durations;
import io.keelmq.proto.wire.Names;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoField;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Points in time as people type them: a date with the year first, a time of day, or both; milliseconds since 1970; or
 * an age such as {@code 15m}. What could mean two things is refused.
 */
final class Times {
    private static final Pattern FORM = Pattern.compile(
            "(?:(?<year>\\d{4})[-/.](?<month>\\d\\d?)[-/.](?<day>\\d\\d?)(?:[T_]|\\h+|$))?"
                    + "(?:(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9}))?)?\\h*(?<half>[AP]M\\b)?)?"
                    + "\\h*(?<zone>[A-Z+-].*)?",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern COMPACT = Pattern.compile("^(\\d{4})(\\d\\d)(\\d\\d)T(\\d\\d)(\\d\\d)(\\d\\d)");
    private static final DateTimeFormatter SHOWN = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss xxx", Locale.ROOT);

    private Times() {}

    /** A time with no zone is in that of {@code now}, and one with no date is today's. */
    static Instant parse(String typed, ZonedDateTime now) {
        return parse(typed, now, false);
    }

    /** As {@link #parse}, for a time that is meant to lie ahead, and so cannot be an age. */
    static Instant parseComing(String typed, ZonedDateTime now) {
        return parse(typed, now, true);
    }

    private static Instant parse(String typed, ZonedDateTime now, boolean coming) {
        String text = COMPACT.matcher(typed.strip()).replaceFirst("$1-$2-$3T$4:$5:$6");
        if (text.matches("\\d{13}")) {
            return Instant.ofEpochMilli(Long.parseLong(text));
        }
        if (text.matches("\\d{8,}")) {
            throw refusal(
                    typed,
                    "it could be a date or a count; write one such as 2026-12-30 09:30, or 13 digits of milliseconds since 1970");
        }
        if (text.matches("-?\\d[\\d.]*\\h*[a-zA-Z][\\w.\\h]*")) {
            if (coming) {
                throw refusal(typed, "write one such as 2030-01-31T09:30:00Z, or give a duration to --delay");
            }
            return now.toInstant().minus(Durations.parse(text.replaceAll("^-| *ago$", "")));
        }
        Matcher parts = FORM.matcher(text);
        if (!parts.matches() || (parts.group("year") == null && parts.group("hour") == null)) {
            throw refusal(typed, "write one such as 2026-03-01T09:30:00Z, 2026/03/01 or 9:30, or an age such as 15m");
        }
        try {
            return resolve(parts, typed, now, coming);
        } catch (DateTimeException e) {
            throw refusal(typed, String.valueOf(e.getMessage()));
        }
    }

    /** How a typed time was understood, such as {@code 2026-03-01 09:30:00 +02:00, 2 h ago}. */
    static String describe(Instant time) {
        return describe(time, ZonedDateTime.now(ZoneId.systemDefault()));
    }

    static String describe(Instant time, ZonedDateTime now) {
        Duration age = Duration.between(time, now.toInstant());
        String distance = age.abs().toDays() < 3
                ? Words.duration(age.abs())
                : Words.count(age.abs().toDays(), "day");
        return SHOWN.format(time.atZone(now.getZone())) + ", " + distance
                + (age.isNegative() ? " in the future" : " ago");
    }

    private static Instant resolve(Matcher parts, String typed, ZonedDateTime now, boolean coming) {
        ZoneId zone = parts.group("zone") == null ? now.getZone() : zone(parts.group("zone"), typed);
        boolean dated = parts.group("year") != null;
        LocalDate date = dated
                ? LocalDate.of(number(parts, "year"), number(parts, "month"), number(parts, "day"))
                : now.withZoneSameInstant(zone).toLocalDate();
        if (parts.group("hour") == null) {
            return date.atStartOfDay(zone).toInstant();
        }
        LocalDateTime local = date.atTime(timeOfDay(parts));
        List<ZoneOffset> offsets = zone.getRules().getValidOffsets(local);
        if (offsets.size() != 1) {
            throw refusal(
                    typed,
                    "the clocks of " + zone + " change then; add the offset, such as "
                            + zone.getRules().getOffset(local));
        }
        Instant time = local.toInstant(offsets.getFirst());
        if (!dated && coming && time.isBefore(now.toInstant())) {
            throw refusal(typed, "it has passed today, so it could be tomorrow's; add the date");
        }
        if (!dated && !coming && time.isAfter(now.toInstant())) {
            throw refusal(typed, "it is still to come today, so it could be yesterday's; add the date");
        }
        return time;
    }

    private static LocalTime timeOfDay(Matcher parts) {
        int hour = number(parts, "hour");
        if (parts.group("half") instanceof String half) {
            hour = ChronoField.CLOCK_HOUR_OF_AMPM.checkValidIntValue(hour) % 12
                    + (half.equalsIgnoreCase("PM") ? 12 : 0);
        }
        int nanos = parts.group("fraction") instanceof String digits
                ? Integer.parseInt((digits + "00000000").substring(0, 9))
                : 0;
        return LocalTime.of(hour, number(parts, "minute"), number(parts, "second"), nanos);
    }

    /** An offset decides over a region in brackets after it, as Java prints them. */
    private static ZoneId zone(String text, String typed) {
        String name = text.replaceFirst("\\[.*]$", "");
        String offset =
                name.toUpperCase(Locale.ROOT).replaceFirst("^(UTC|GMT|Z)", "").replaceFirst("^([+-])(\\d:)", "$10$2");
        if (offset.isEmpty() || offset.matches("[+-].*")) {
            return offset.isEmpty() ? ZoneOffset.UTC : ZoneOffset.of(offset);
        }
        if (!name.contains("/")) {
            throw refusal(
                    typed,
                    Names.quote(name)
                            + " is no sure zone; write UTC, an offset such as +0800, or a region such as Asia/Shanghai");
        }
        return ZoneId.of(name);
    }

    private static int number(Matcher parts, String name) {
        return parts.group(name) instanceof String digits ? Integer.parseInt(digits) : 0;
    }

    private static IllegalArgumentException refusal(String typed, String why) {
        return new IllegalArgumentException(Names.quote(typed) + " is not a time: " + why);
    }
}

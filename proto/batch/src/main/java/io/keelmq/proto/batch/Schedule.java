package io.keelmq.proto.batch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Map;

/**
 * What a message's headers ask for: to be delivered at a time, or to wait for a decision. A broker takes these headers
 * out.
 *
 * @param millis when the message is due, or when it was prepared
 * @param id the user's name for it, or the empty string
 */
public record Schedule(boolean prepared, long millis, String id) {
    public static final String DELIVER_AT = "keelmq.deliver-at";
    public static final String DELIVER_AFTER = "keelmq.deliver-after";
    public static final String SCHEDULE_ID = "keelmq.schedule-id";
    public static final String PREPARED_ID = "keelmq.prepared-id";
    public static final List<String> HEADERS = List.of(DELIVER_AT, DELIVER_AFTER, SCHEDULE_ID, PREPARED_ID);

    public static final Duration MAX_DELAY = Duration.ofDays(366);
    public static final int MAX_ID_BYTES = 256;

    /** In a send, the record type of a batch whose one message has these headers. An older broker refuses it. */
    public static final int REQUEST_TYPE = 199;

    /** A smaller time is more likely a count of seconds than a day before 1974, and would be delivered at once. */
    private static final long LEAST_TIME_MILLIS = 100_000_000_000L;

    /** Beyond any limit, and far from overflowing. */
    private static final long MAX_SECONDS = 1L << 50;

    /** Rounded up, as a time is, so that nothing is early. */
    public static long millis(Duration delay) {
        if (delay.isNegative()) {
            throw new IllegalArgumentException("the delay " + delay + " is negative");
        }
        return millis(delay.getSeconds(), delay.getNano());
    }

    public static long millis(Instant time) {
        return Math.max(LEAST_TIME_MILLIS, millis(Math.max(0, time.getEpochSecond()), time.getNano()));
    }

    private static long millis(long seconds, int nanos) {
        return Math.min(seconds, MAX_SECONDS) * 1000 + (nanos + 999_999) / 1_000_000;
    }

    public static boolean isAskedBy(Map<String, byte[]> headers) {
        return !headers.isEmpty() && HEADERS.stream().anyMatch(headers::containsKey);
    }

    /**
     * Reads the headers of a message that arrives now.
     *
     * @throws IllegalArgumentException if they are not valid
     */
    public static Schedule of(Map<String, byte[]> headers, long nowMillis) {
        byte[] at = headers.get(DELIVER_AT);
        byte[] after = headers.get(DELIVER_AFTER);
        byte[] id = headers.get(SCHEDULE_ID);
        byte[] preparedId = headers.get(PREPARED_ID);
        if (preparedId != null) {
            if (at != null || after != null || id != null) {
                throw new IllegalArgumentException("a prepared message cannot also be scheduled");
            }
            return new Schedule(true, nowMillis, id(preparedId));
        }
        String name = id == null ? "" : id(id);
        if (at != null && after == null) {
            return new Schedule(false, dueAt(time(at), nowMillis), name);
        }
        if (after != null && at == null) {
            return new Schedule(false, dueAfter(number(DELIVER_AFTER, after), nowMillis), name);
        }
        throw new IllegalArgumentException("a scheduled message needs either a delivery time or a delay");
    }

    /** A time that has passed means now. */
    public static long dueAt(long millis, long nowMillis) {
        if (millis > nowMillis + MAX_DELAY.toMillis()) {
            throw tooLate(millis - nowMillis);
        }
        return Math.max(millis, nowMillis);
    }

    /** It adds a millisecond, since part of the present one has passed. */
    public static long dueAfter(long delayMillis, long nowMillis) {
        if (delayMillis < 0) {
            throw new IllegalArgumentException("a delay of " + delayMillis + " ms is negative");
        }
        if (delayMillis > MAX_DELAY.toMillis()) {
            throw tooLate(delayMillis);
        }
        return nowMillis + delayMillis + 1;
    }

    /** Checks an id, and returns it as text. */
    public static String id(byte[] id) {
        if (id.length == 0 || id.length > MAX_ID_BYTES) {
            throw new IllegalArgumentException(
                    "an id of " + id.length + " bytes is not valid; give 1 to " + MAX_ID_BYTES + " bytes of UTF-8");
        }
        try {
            return UTF_8.newDecoder().decode(ByteBuffer.wrap(id)).toString();
        } catch (CharacterCodingException e) {
            throw new IllegalArgumentException("the id is not text in UTF-8", e);
        }
    }

    private static long time(byte[] value) {
        String text = new String(value, UTF_8);
        try {
            if (text.indexOf('T') == "2000-01-01".length()) {
                return millis(OffsetDateTime.parse(text).toInstant());
            }
        } catch (DateTimeException e) {
            throw new IllegalArgumentException(
                    DELIVER_AT + " is not a time with an offset, such as 2030-01-31T09:30:00Z", e);
        }
        long millis = number(DELIVER_AT, value);
        if (millis < LEAST_TIME_MILLIS) {
            throw new IllegalArgumentException(
                    DELIVER_AT + " is " + millis + "; give milliseconds since 1970, not seconds or a delay");
        }
        return millis;
    }

    /** Decimal digits, or the eight bytes that Kafka's LongSerializer writes. */
    private static long number(String header, byte[] value) {
        try {
            return value.length == Long.BYTES && value[0] == 0
                    ? ByteBuffer.wrap(value).getLong()
                    : Long.parseLong(new String(value, UTF_8));
        } catch (NumberFormatException e) {
            throw new IllegalArgumentException(header + " is not a whole number of milliseconds", e);
        }
    }

    private static IllegalArgumentException tooLate(long aheadMillis) {
        return new IllegalArgumentException("the delivery time is "
                + Duration.ofMillis(aheadMillis).toDays() + " days ahead, past the limit of " + MAX_DELAY.toDays()
                + " days; choose an earlier one");
    }
}

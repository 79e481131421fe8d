package io.keelmq.proto.wire;

import java.util.regex.Pattern;

/** The rule for names, which keeps them harmless in paths, znodes, logs and metrics. Checks return the name. */
public final class Names {
    public static final String DEAD_LETTER_PREFIX = "dlq.";

    /** Among a broker's addresses, before the name of a listener for Kafka's clients. No listener's own name has a colon. */
    public static final String KAFKA_LISTENER_PREFIX = "kafka:";

    /** Of the transactional ids that the SDK draws for itself. */
    public static final String SESSION_PREFIX = "keelmq-sdk.";

    private static final int MAX_TOPIC_LENGTH = 249;
    private static final int MAX_OTHER_LENGTH = 200;
    private static final int MAX_ANY_GROUP_LENGTH = 255;
    private static final int MAX_USER_LENGTH = 64;
    private static final int MAX_LISTENER_LENGTH = 32;
    private static final int MAX_QUOTED_LENGTH = 80;
    private static final Pattern CHARACTERS = Pattern.compile("[A-Za-z0-9._-]+");

    private Names() {}

    public static String topic(String name) {
        return check("topic", name, MAX_TOPIC_LENGTH);
    }

    /** Whether a search for this text finds the name. Case does not matter. */
    public static boolean contains(String name, String text) {
        for (int at = 0; at + text.length() <= name.length(); at++) {
            if (name.regionMatches(true, at, text, 0, text.length())) {
                return true;
            }
        }
        return false;
    }

    public static boolean isTopic(String name) {
        return isName(name, MAX_TOPIC_LENGTH);
    }

    /** Any group's name. Kafka's clients may use nearly any text. */
    public static String anyGroup(String name) {
        return anyText("a group", name);
    }

    public static String transactionalId(String name) {
        return anyText("a transactional id", name);
    }

    private static String anyText(String what, String name) {
        if (name.isEmpty()
                || name.length() > MAX_ANY_GROUP_LENGTH
                || name.codePoints().anyMatch(Names::isInvisible)) {
            throw new IllegalArgumentException(quote(name) + " cannot name " + what + "; use 1 to "
                    + MAX_ANY_GROUP_LENGTH + " characters, and no control character");
        }
        return name;
    }

    /** The name of a group that the SDK consumes as, which is part of its dead-letter topic's. */
    public static String group(String name) {
        return check("group", name, MAX_OTHER_LENGTH);
    }

    public static String shard(String name) {
        return check("shard", name, MAX_OTHER_LENGTH);
    }

    public static String broker(String name) {
        return check("broker", name, MAX_OTHER_LENGTH);
    }

    public static String user(String name) {
        return check("user", name, MAX_USER_LENGTH);
    }

    public static String listener(String name) {
        return check("listener", name, MAX_LISTENER_LENGTH);
    }

    public static String deadLetterTopic(String group) {
        return DEAD_LETTER_PREFIX + group;
    }

    /** For a topic or a group that comes back from a broker's log when another has taken its name. */
    public static String recovered(String name, long id) {
        String suffix = ".recovered-" + id;
        return name.substring(0, Math.min(name.length(), MAX_OTHER_LENGTH - suffix.length())) + suffix;
    }

    public static boolean isDeadLetterTopic(String topic) {
        return topic.startsWith(DEAD_LETTER_PREFIX);
    }

    /** As {@link #prefixMatches}, for a group, which no prefix gives its own dead letters. */
    public static boolean prefixMatchesFor(String group, String prefix, String topic) {
        return prefixMatches(prefix, topic) && !(isDeadLetterTopic(topic) && topic.equals(deadLetterTopic(group)));
    }

    /** Whether a prefix subscription takes a topic. Dead letters are taken only when asked for by their prefix,
     * and redriven ones never. */
    public static boolean prefixMatches(String prefix, String topic) {
        return topic.startsWith(prefix)
                && !topic.startsWith(RedriveTopic.PREFIX)
                && (prefix.startsWith(DEAD_LETTER_PREFIX) || !topic.startsWith(DEAD_LETTER_PREFIX));
    }

    /** Anyone's text, made fit for one line of a message: quoted, shortened, and with control characters escaped. */
    public static String quote(String text) {
        StringBuilder quoted = new StringBuilder("'");
        text.codePoints().limit(MAX_QUOTED_LENGTH).forEach(c -> {
            if (isInvisible(c)) {
                quoted.append(String.format("\\u%04x", c));
            } else {
                quoted.appendCodePoint(c);
            }
        });
        return quoted + (text.codePointCount(0, text.length()) > MAX_QUOTED_LENGTH ? "...'" : "'");
    }

    private static boolean isInvisible(int character) {
        return Character.isISOControl(character) || Character.getType(character) == Character.FORMAT;
    }

    private static boolean isName(String name, int maxLength) {
        return name.length() <= maxLength
                && CHARACTERS.matcher(name).matches()
                && !name.equals(".")
                && !name.equals("..");
    }

    private static String check(String kind, String name, int maxLength) {
        if (!isName(name, maxLength)) {
            throw new IllegalArgumentException(quote(name) + " cannot name a " + kind + "; use 1 to " + maxLength
                    + " ASCII letters, digits, '.', '_' or '-'");
        }
        return name;
    }
}

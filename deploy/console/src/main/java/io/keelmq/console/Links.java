package io.keelmq.console;

import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.StringJoiner;

/** The pages' URLs. Names go in the query, since a Kafka group's may be any text, such as {@code ../}. */
final class Links {
    private Links() {}

    /** The query alternates names and values. An empty value is left out. */
    static String to(String path, Object... query) {
        StringJoiner pairs = new StringJoiner("&", "?", "").setEmptyValue("");
        for (int i = 0; i < query.length; i += 2) {
            if (!query[i + 1].toString().isEmpty()) {
                pairs.add(encode(query[i]) + "=" + encode(query[i + 1]));
            }
        }
        return path + pairs;
    }

    static String topic(String topic) {
        return to("/topic", "topic", topic);
    }

    static String group(String group) {
        return to("/group", "group", group);
    }

    static String message(String topic, int queue, long offset) {
        return to("/topic/message", "topic", topic, "queue", queue, "offset", offset);
    }

    private static String encode(Object text) {
        return URLEncoder.encode(text.toString(), StandardCharsets.UTF_8);
    }
}

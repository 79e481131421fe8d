package io.keelmq.console;

import io.keelmq.client.KeyMatch;
import io.keelmq.client.TopicInfo;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;

/** Finds a key's messages, and says what each group did with them. */
final class KeyPages {
    static final int MAX_MATCHES = 20;

    record Match(Excerpt message, List<KeyMatch.Outcome> groups) {}

    /** The coverage is empty until a key is given. */
    record Search(TopicInfo topic, List<Match> matches, String coverage) {}

    private KeyPages() {}

    static void addTo(Routes routes) {
        routes.page("/topic/find", visit -> {
            TopicInfo topic = TopicPages.topic(visit);
            visit.show("find", visit.raw("key").isEmpty() ? new Search(topic, List.of(), "") : search(visit, topic));
        });
    }

    static String colour(KeyMatch.State state) {
        return switch (state) {
            case HANDLED -> "state-success";
            case STUCK, DEAD_LETTERED -> "state-danger";
            case WAITING -> "state-warning";
            case FILTERED, UNKNOWN -> "";
        };
    }

    private static Search search(Visit visit, TopicInfo topic) {
        if (!topic.keyIndex()) {
            // The SDK would read the key's queues from end to end.
            throw new IllegalArgumentException(
                    "this topic's keys are not indexed; search for the key under Messages, a stretch at a time");
        }
        ShardPages.requireMasters(visit, TopicPages.shardsOf(topic)::contains);
        byte[] key = visit.has("hex")
                ? HexFormat.of().parseHex(visit.text("key").replaceFirst("^0x", ""))
                : visit.raw("key").getBytes(StandardCharsets.UTF_8);
        Instant from = visit.has("since") ? visit.time("since") : Instant.EPOCH;
        // The brokers' clocks may be ahead of this one.
        Instant to = Instant.now().plus(Duration.ofDays(1));
        List<Match> matches =
                Scan.inTurn(() -> visit.admin().findByKey(topic.name(), key, from, to, MAX_MATCHES).stream()
                        .map(match -> new Match(Excerpt.of(match.message(), Excerpt.IN_A_LIST), match.groups()))
                        .toList());
        return new Search(
                topic,
                matches,
                "Looked in the key index of every shard, on a slave where there is one, for "
                        + (visit.has("since")
                                ? "messages since " + Text.time(from) + " UTC."
                                : "all messages that are kept.")
                        + (matches.size() == MAX_MATCHES
                                ? " It stopped at " + MAX_MATCHES + "; give a later time for more."
                                : ""));
    }
}

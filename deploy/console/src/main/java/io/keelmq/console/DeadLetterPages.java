package io.keelmq.console;

import io.keelmq.client.Admin;
import io.keelmq.client.UnavailableException;
import io.keelmq.console.Routes.Done;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** A group's dead letters: looking at them, redriving and discarding. */
final class DeadLetterPages {
    /** The SDK gives letters whole, so a page of large ones is shorter. */
    private static final int MAX_BYTES = 8 << 20;

    /** The message is the copy in the dead-letter topic, whose offset is the letter's id. */
    record Letter(Excerpt message, String origin, String originUrl, int attempts, String error) {}

    /** {@code end} is the id that the next letter would get. "All" stops there, whatever happens to the list meanwhile. */
    record Listing(String group, List<Letter> letters, long total, long end) {}

    private DeadLetterPages() {}

    static void addTo(Routes routes) {
        routes.page("/group/letters", visit -> {
            String group = visit.required("group");
            List<Letter> letters = Scan.inTurn(() -> oldest(visit.admin(), group));
            long end = letters.isEmpty()
                    ? 0
                    : endOf(visit.admin(), letters.getFirst().message().topic());
            // Counted last, so that "all" is never more than the page says.
            long total = visit.admin().describeGroup(group).deadLetters();
            visit.show("letters", new Listing(group, letters, total, end));
        });
        routes.change(
                "/group/redrive",
                visit -> ask(visit, "Redrive")
                        .says(
                                "The group handles them again, after later messages of their keys. No other group sees them."),
                visit -> {
                    String group = visit.required("group");
                    return done(
                            visit,
                            "Redrove",
                            visit.has("before")
                                    ? visit.admin().redriveBefore(group, visit.number("before"))
                                    : visit.admin().redrive(group, ids(visit)));
                });
        routes.change(
                "/group/discard",
                visit -> ask(visit, "Discard").says("They leave the list, and the group will never handle them."),
                visit -> {
                    String group = visit.required("group");
                    return done(
                            visit,
                            "Discarded",
                            visit.has("before")
                                    ? visit.admin().discardBefore(group, visit.number("before"))
                                    : visit.admin().discard(group, ids(visit)));
                });
    }

    private static long endOf(Admin admin, String topic) {
        return admin.offsets(topic, 0, 1).stream()
                .findFirst()
                .orElseThrow(() -> new UnavailableException("the shard of topic '" + topic + "' has no master"))
                .end();
    }

    private static List<Letter> oldest(Admin admin, String group) {
        return admin.deadLetters(group, Paging.SIZE, MAX_BYTES).stream()
                .map(letter -> new Letter(
                        Excerpt.of(letter.message(), Excerpt.IN_A_LIST),
                        Text.line(letter.topic()) + "/" + letter.queue() + " at " + Text.number(letter.offset()),
                        Links.message(letter.topic(), letter.queue(), letter.offset()),
                        letter.attempts(),
                        Text.block(letter.error(), 2_000)))
                .toList();
    }

    private static Form ask(Visit visit, String verb) {
        String letters = Text.count(
                visit.has("before") ? visit.number("count") : ids(visit).size(), "dead letter");
        return new Form(verb + " " + letters + " of " + visit.required("group"), verb, listUrl(visit))
                .says(
                        visit.has("before")
                                ? "They are those with an id below " + visit.number("before")
                                        + " that are still on the list. Later ones stay."
                                : "Their ids: " + Text.some(List.copyOf(ids(visit)), Paging.SIZE) + ".")
                .irreversible();
    }

    private static Done done(Visit visit, String verb, int letters) {
        return new Done(
                verb + " " + Text.count(letters, "dead letter") + " of group " + visit.required("group") + ".",
                listUrl(visit));
    }

    private static Set<Long> ids(Visit visit) {
        List<String> ids = visit.http.queryParams("id");
        if (ids.isEmpty() || !ids.stream().allMatch(id -> id.matches("\\d{1,18}"))) {
            throw new IllegalArgumentException("tick at least one dead letter");
        }
        return ids.stream().map(Long::valueOf).collect(Collectors.toCollection(TreeSet::new));
    }

    private static String listUrl(Visit visit) {
        return Links.to("/group/letters", "group", visit.required("group"));
    }
}

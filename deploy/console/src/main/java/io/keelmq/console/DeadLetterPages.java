package io.keelmq.console;

import io.keelmq.client.Admin;
import io.keelmq.client.DeadLetter;
import io.keelmq.console.Routes.Done;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/** A group's dead letters: looking at them, redriving and discarding. */
final class DeadLetterPages {
    /** The SDK gives letters whole, so a few are looked at before a page of them is asked for. */
    private static final int FEW = 5;

    private static final int LARGE_BYTES = 256 << 10;

    /** The message is the copy in the dead-letter topic, whose offset is the letter's id. */
    record Letter(Excerpt message, String origin, String originUrl, int attempts, String error) {}

    record Listing(String group, List<Letter> letters, long total) {}

    private DeadLetterPages() {}

    static void addTo(Routes routes) {
        routes.page("/group/letters", visit -> {
            String group = visit.required("group");
            long total = visit.admin().describeGroup(group).deadLetters();
            visit.show("letters", new Listing(group, Scan.inTurn(() -> oldest(visit.admin(), group)), total));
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
                            visit.has("oldest")
                                    ? visit.admin().redrive(group, visit.integer("oldest"))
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
                            visit.has("oldest")
                                    ? visit.admin().discard(group, visit.integer("oldest"))
                                    : visit.admin().discard(group, ids(visit)));
                });
    }

    private static List<Letter> oldest(Admin admin, String group) {
        List<DeadLetter> letters = admin.deadLetters(group, FEW);
        if (letters.size() == FEW
                && letters.stream().allMatch(letter -> letter.message().body().length < LARGE_BYTES)) {
            letters = admin.deadLetters(group, Paging.SIZE);
        }
        return letters.stream()
                .map(letter -> new Letter(
                        Excerpt.of(letter.message(), Excerpt.IN_A_LIST),
                        Text.line(letter.topic()) + "/" + letter.queue() + " at " + Text.number(letter.offset()),
                        Links.message(letter.topic(), letter.queue(), letter.offset()),
                        letter.attempts(),
                        Text.block(letter.error(), 2_000)))
                .toList();
    }

    /** "All" is a count of the oldest, so that it leaves alone the letters that have come since the question. */
    private static Form ask(Visit visit, String verb) {
        String letters = Text.count(
                visit.has("oldest") ? visit.integer("oldest") : ids(visit).size(), "dead letter");
        return new Form(verb + " " + letters + " of " + visit.required("group"), verb, listUrl(visit))
                .says(
                        visit.has("oldest")
                                ? "They are the oldest on the list."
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

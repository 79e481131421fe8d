package io.keelmq.it.faults;

import io.keelmq.it.faults.History.Acknowledged;
import io.keelmq.it.faults.History.Failed;
import io.keelmq.it.faults.History.MessageId;
import io.keelmq.it.faults.History.Pending;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Finds where a {@link History} breaks the promises of SAFE and DISK. */
public final class HistoryChecker {
    public enum Kind {
        LOST,
        DUPLICATED,
        REORDERED,
        /** Seen, though never sent, surely not stored, or not in the log at that place in the end. */
        PHANTOM,
        UNFINISHED,
        /** A group was put back before a commit that had been acknowledged. */
        REWOUND
    }

    public record Violation(Kind kind, String detail) {}

    private final History history;
    private final Map<Place, MessageId> stored = new HashMap<>();
    private final List<Violation> violations = new ArrayList<>();

    private HistoryChecker(History history) {
        this.history = history;
        history.log().forEach(seen -> stored.put(seen.place(), seen.id()));
    }

    public static List<Violation> check(History history) {
        HistoryChecker checker = new HistoryChecker(history);
        checker.checkOutcomes();
        checker.checkLog();
        checker.checkDeliveries("the last reader", history.log(), false);
        checker.checkDeliveries("the reader", history.reader(), false);
        checker.checkDeliveries("the group", history.group(), true);
        checker.checkLookups();
        return checker.violations;
    }

    private void checkOutcomes() {
        history.sends().forEach((id, outcome) -> {
            if (outcome instanceof Pending) {
                report(Kind.UNFINISHED, "the future of " + id + " never completed");
            } else if (outcome instanceof Acknowledged(Place place) && !id.equals(stored.get(place))) {
                report(Kind.LOST, id + " was acknowledged at " + place + ", which holds " + stored.get(place));
            }
        });
    }

    private void checkLog() {
        record Stream(int producer, int queue) {}
        Set<MessageId> ids = new HashSet<>();
        Map<Stream, Long> newest = new HashMap<>();
        for (Seen seen : history.log()) {
            History.Outcome outcome = history.sends().get(seen.id());
            if (!ids.add(seen.id())) {
                report(Kind.DUPLICATED, "the log holds a second copy, " + seen);
            } else if (outcome == null || (outcome instanceof Failed failed && !failed.mayBeStored())) {
                report(Kind.PHANTOM, "the log holds " + seen + ", whose outcome was " + outcome);
            } else if (outcome instanceof Acknowledged) {
                // A send that was given up has no promised place in the order.
                Stream stream = new Stream(seen.id().producer(), seen.place().queue());
                long highest = newest.merge(stream, seen.id().number(), Math::max);
                if (highest > seen.id().number()) {
                    report(Kind.REORDERED, "the log holds " + seen + " after that producer's number " + highest);
                }
            }
        }
    }

    /** A group may go back in a queue, as after a change of owner, but may never step over a message. */
    private void checkDeliveries(String who, List<Seen> deliveries, boolean mayRepeat) {
        Set<Place> given = new HashSet<>();
        Map<Integer, Long> ends = new HashMap<>(history.starts());
        for (Seen seen : deliveries) {
            Place place = seen.place();
            if (mayRepeat && place.offset() < history.starts().getOrDefault(place.queue(), 0L)) {
                continue;
            }
            long end = ends.getOrDefault(place.queue(), 0L);
            if (!seen.id().equals(stored.get(place))) {
                report(Kind.PHANTOM, who + " was given " + seen + ", but the log holds " + stored.get(place));
            }
            if (!given.add(place) && !mayRepeat) {
                report(Kind.DUPLICATED, who + " was given " + seen + " again");
            }
            if (place.offset() > end) {
                report(Kind.REORDERED, who + " was given " + seen + " before offset " + end);
            }
            ends.put(place.queue(), Math.max(end, place.offset() + 1));
        }
        history.log().stream()
                .filter(seen -> !given.contains(seen.place()))
                .forEach(seen -> report(Kind.LOST, who + " was never given " + seen));
    }

    private void checkLookups() {
        history.lookups().stream()
                .filter(lookup -> lookup.found() < lookup.committed().offset())
                .forEach(lookup -> report(Kind.REWOUND, "the group lost a commit: " + lookup));
    }

    private void report(Kind kind, String detail) {
        violations.add(new Violation(kind, detail));
    }
}

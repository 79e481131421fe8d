package io.keelmq.console;

import io.keelmq.client.PendingMessage;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Schedules;
import io.keelmq.client.TopicInfo;
import io.keelmq.console.Routes.Done;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.List;

/** A topic's messages that wait: the scheduled ones for their time, and the prepared ones for a decision. */
final class SchedulePages {
    /** {@code next} is the next page's URL, or empty. */
    record Listing(TopicInfo topic, boolean prepared, List<PendingMessage> messages, String summary, String next) {}

    private SchedulePages() {}

    static void addTo(Routes routes) {
        routes.page("/topic/scheduled", SchedulePages::listScheduled);
        routes.page("/topic/prepared", visit -> {
            TopicInfo topic = reachableTopic(visit);
            List<PendingMessage> oldest = visit.admin().schedules().listPrepared(topic.name(), Paging.SIZE);
            visit.show(
                    "pending",
                    new Listing(topic, true, oldest, "The oldest " + Text.count(oldest.size(), "message") + ".", ""));
        });
        routes.change(
                "/topic/scheduled/cancel",
                visit -> ask(visit, "scheduled", "Cancel")
                        .says("It will never be delivered.")
                        .says(
                                "This cancels whatever waits under that id when you confirm, on every shard of the topic, even if it was scheduled after the list was shown."),
                visit -> done(
                        visit,
                        "scheduled",
                        "Cancelled",
                        visit.admin().schedules().cancel(visit.required("topic"), visit.required("id"))));
        routes.change(
                "/topic/prepared/commit",
                visit -> ask(visit, "prepared", "Commit")
                        .says("It is delivered now. Do this only if the work that it tells of was done."),
                visit -> done(
                        visit,
                        "prepared",
                        "Committed",
                        visit.admin().schedules().commit(visit.required("topic"), visit.required("id"))));
        routes.change(
                "/topic/prepared/rollback",
                visit -> ask(visit, "prepared", "Roll back")
                        .says("It will never be delivered. Do this only if the work that it tells of was not done."),
                visit -> done(
                        visit,
                        "prepared",
                        "Rolled back",
                        visit.admin().schedules().rollBack(visit.required("topic"), visit.required("id"))));
    }

    private static void listScheduled(Visit visit) {
        TopicInfo topic = reachableTopic(visit);
        Schedules schedules = visit.admin().schedules();
        List<PendingMessage> due =
                schedules.list(topic.name(), visit.has("from") ? visit.time("from") : Instant.EPOCH, Paging.SIZE + 1);
        String summary = Text.count(schedules.count(topic.name()), "message") + " in all, the soonest first.";
        String next = "";
        if (due.size() > Paging.SIZE) {
            // Pages go by time, so they cannot go through more than a page of messages that are due in one millisecond.
            Instant from = due.getLast().time();
            if (from.equals(due.getFirst().time())) {
                from = from.plusMillis(1);
                summary += " More are due at this very time; 'keelmq schedule list' shows them all.";
            }
            next = visit.with("from", LocalDateTime.ofInstant(from, ZoneOffset.UTC));
        }
        visit.show(
                "pending",
                new Listing(topic, false, due.stream().limit(Paging.SIZE).toList(), summary, next));
    }

    private static TopicInfo reachableTopic(Visit visit) {
        TopicInfo topic = TopicPages.topic(visit);
        ShardPages.requireMasters(visit, TopicPages.shardsOf(topic)::contains);
        return topic;
    }

    private static Form ask(Visit visit, String kind, String verb) {
        return new Form(
                        verb + " the " + kind + " message " + visit.required("id"),
                        verb + " the message",
                        listUrl(visit, kind))
                .irreversible();
    }

    private static Done done(Visit visit, String kind, String verb, ScheduleOutcome outcome) {
        return switch (outcome) {
            case DONE ->
                new Done(
                        verb + " the " + kind + " message " + visit.required("id") + " of topic "
                                + visit.required("topic") + ".",
                        listUrl(visit, kind));
            case ALREADY_DELIVERED -> throw new IllegalArgumentException("too late: it has been delivered");
            case ALREADY_CANCELLED -> throw new IllegalArgumentException("too late: it was cancelled or rolled back");
            case UNKNOWN -> throw new IllegalArgumentException("no message with this id is waiting");
        };
    }

    private static String listUrl(Visit visit, String kind) {
        return Links.to("/topic/" + kind, "topic", visit.required("topic"));
    }
}

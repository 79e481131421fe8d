package io.keelmq.console;

import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeelException;
import io.keelmq.client.OffsetReset;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.console.Routes.Done;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The list of groups, the page that says why one is behind, and changes to its offsets. */
final class GroupPages {
    private static final String ALL_TOPICS = "all topics";

    /** A total is null for a group that is not among those that lag most. */
    record Row(GroupInfo group, Snapshot.@Nullable GroupTotal total) {}

    record Listing(List<Row> rows, Paging paging) {}

    /** A finding, with the message that it is about, or else the reason why that cannot be shown. */
    record Cause(Finding finding, @Nullable Excerpt message, String whyNoMessage) {}

    record Details(GroupWatch.Reading reading, List<Cause> causes, Chart<?> lag, List<String> servedBy, Paging paging) {
        GroupStatus status() {
            return reading.status();
        }

        Map<String, Long> lagByMember() {
            return reading.queues().stream()
                    .collect(Collectors.groupingBy(
                            queue -> String.valueOf(queue.owner()),
                            Collectors.summingLong(GroupStatus.Queue::lagMessages)));
        }
    }

    private GroupPages() {}

    static void addTo(Routes routes) {
        routes.page("/groups", GroupPages::list);
        routes.page("/group", GroupPages::details);
        routes.change("/group/skip", GroupPages::askToSkip, visit -> {
            String group = visit.required("group");
            visit.admin().skipMessage(group, queue(visit), visit.number("offset"));
            return new Done(
                    "Skipped offset " + visit.number("offset") + " of " + queue(visit) + " for group " + group
                            + ". It is now a dead letter.",
                    Links.group(group));
        });
        routes.page("/group/reset", visit -> visit.show("form", askWhereTo(visit)));
        routes.change("/group/reset/preview", GroupPages::previewReset, visit -> {
            String group = visit.required("group");
            Start to = pinned(start(visit), visit.time("as-of"));
            if (repeated(visit.admin().previewReset(group, topic(visit), to)) > visit.number("repeated")) {
                throw new IllegalArgumentException(
                        "the group has moved on since the preview, so nothing was changed; stop its members, and preview again");
            }
            List<OffsetReset> moves = visit.admin().resetGroup(group, topic(visit), to);
            return new Done(
                    "Reset group " + group + " to " + start(visit) + " in "
                            + Objects.requireNonNullElse(topic(visit), ALL_TOPICS) + ": " + summary(moves),
                    Links.group(group));
        });
        routes.change(
                "/group/delete",
                visit -> new Form(
                                "Delete group " + visit.required("group"),
                                "Delete the group",
                                Links.group(visit.required("group")))
                        .says(
                                "Its offsets are deleted, and the messages that it has yet to read may expire. Its dead-letter topic stays.")
                        .says("Its members must be stopped first.")
                        .irreversible(),
                visit -> {
                    visit.admin().deleteGroup(visit.required("group"));
                    return new Done("Deleted group " + visit.required("group") + ".", "/groups");
                });
    }

    /** Its topics, and its prefixes with a star. */
    static List<String> subscriptions(GroupInfo group) {
        return Stream.concat(group.topics().stream(), group.prefixes().stream().map(prefix -> prefix + "*"))
                .toList();
    }

    /** The offset of the message that holds a queue up. */
    static long nextOffset(GroupStatus.Queue queue) {
        return queue.stuck() instanceof GroupStatus.Stuck stuck ? stuck.offset() : queue.offset();
    }

    /** Null unless a handler has failed there. */
    static @Nullable String skipUrl(String group, GroupStatus.Queue queue) {
        return queue.stuck() instanceof GroupStatus.Stuck stuck && stuck.attempts() > 0
                ? Links.to(
                        "/group/skip",
                        "group",
                        group,
                        "topic",
                        queue.topic(),
                        "queue",
                        queue.queue(),
                        "offset",
                        stuck.offset())
                : null;
    }

    private static void list(Visit visit) {
        Map<String, Snapshot.GroupTotal> totals =
                visit.session().monitor.snapshot().groups();
        String search = visit.text("search").toLowerCase(Locale.ROOT);
        List<Row> rows = visit.admin().listGroups().stream()
                .filter(group -> group.name().toLowerCase(Locale.ROOT).contains(search))
                .map(group -> new Row(group, totals.get(group.name())))
                .sorted(Comparator.comparingLong(
                        row -> row.total() instanceof Snapshot.GroupTotal total ? -total.lag() : 0))
                .toList();
        Paging paging = Paging.of(visit, rows.size());
        visit.show("groups", new Listing(paging.cut(rows), paging));
    }

    private static void details(Visit visit) {
        String group = visit.required("group");
        GroupWatch.Reading reading = visit.session().groups.read(group);
        if (reading == null) {
            visit.show("groupLoading", group);
            return;
        }
        Snapshot cluster = visit.session().monitor.snapshot();
        visit.show(
                "group",
                new Details(
                        reading,
                        Diagnosis.of(reading).stream()
                                .map(finding -> withMessage(visit, finding))
                                .toList(),
                        chart(visit.session().monitor.history(), group, reading.points()),
                        cluster.status().shards().stream()
                                .flatMap(shard -> cluster.serving(shard, group).stream())
                                .toList(),
                        Paging.of(visit, reading.queues().size())));
    }

    /** The page's own readings are exact. Before them come the masters' surveys, which reach back to the first page. */
    private static Chart<?> chart(List<Traffic> surveys, String group, List<GroupWatch.Point> readings) {
        NavigableMap<Instant, Long> lags = new TreeMap<>();
        readings.forEach(point -> lags.put(point.time().truncatedTo(ChronoUnit.SECONDS), point.lag()));
        Instant first = lags.firstKey();
        for (Traffic survey : surveys) {
            if (survey.time().isBefore(first) && survey.lagByGroup().get(group) instanceof Long lag) {
                lags.put(survey.time(), lag);
            }
        }
        return new Chart<>("lag", "Lag over time", "count", List.copyOf(lags.entrySet()), Map.Entry::getKey)
                .line("Messages", point -> point.getValue().doubleValue());
    }

    private static Cause withMessage(Visit visit, Finding finding) {
        GroupStatus.Queue queue = finding.queue();
        try {
            Excerpt message = queue == null
                    ? null
                    : Scan.inTurn(() -> visit.admin().getMessage(queue.topic(), queue.queue(), nextOffset(queue)))
                            .map(found -> Excerpt.of(found, Excerpt.IN_A_LIST))
                            .orElse(null);
            return new Cause(finding, message, "There is no message at that offset.");
        } catch (KeelException e) {
            return new Cause(finding, null, Text.sentence(e));
        }
    }

    private static TopicQueue queue(Visit visit) {
        return new TopicQueue(visit.required("topic"), visit.integer("queue"));
    }

    private static Form askToSkip(Visit visit) {
        String group = visit.required("group");
        return new Form("Skip a message for " + group, "Skip the message", Links.group(group))
                .says("The group gives up on offset " + Text.number(visit.number("offset")) + " of " + queue(visit)
                        + ", and goes on with the next message.")
                .says(
                        "The message becomes a dead letter. It can be redriven, but will then be handled after later messages of its key.")
                .irreversible();
    }

    private static Form askWhereTo(Visit visit) {
        GroupStatus status = visit.admin().describeGroup(visit.required("group"));
        String group = status.group().name();
        Stream<String> topics = status.queues().stream()
                .map(GroupStatus.Queue::topic)
                .distinct()
                .limit(1_000);
        return new Form("Reset group " + group, "Preview", Links.group(group))
                .says(
                        "Moves the group back to handle messages again, or forward to pass them over. Nothing changes before you have seen the preview.")
                .field("hidden", "group", "", group, "")
                .choice(
                        "topic",
                        "Topic",
                        Stream.concat(Stream.of(ALL_TOPICS), topics).toList(),
                        "")
                .choice("to", "Move to", List.of("earliest", "latest", "time"), "")
                .field("datetime-local", "time", "Time, in UTC", "", "Only if it moves to a time.")
                .leadsTo("/group/reset/preview");
    }

    private static Form previewReset(Visit visit) {
        String group = visit.required("group");
        Instant asOf = visit.has("as-of") ? visit.time("as-of") : Instant.now().truncatedTo(ChronoUnit.MILLIS);
        List<OffsetReset> moves = visit.admin().previewReset(group, topic(visit), pinned(start(visit), asOf));
        List<OffsetReset> largest = moves.stream()
                .sorted(Comparator.comparingLong(move -> -Math.abs(move.to() - move.from())))
                .limit(Paging.SIZE)
                .toList();
        return new Form("Reset group " + group + " to " + start(visit), "Reset the group", Links.group(group))
                .field("hidden", "as-of", "", LocalDateTime.ofInstant(asOf, ZoneOffset.UTC), "")
                .field("hidden", "repeated", "", repeated(moves), "")
                .says("As of now, " + summary(moves))
                .says("Its members must be stopped first."
                        + (largest.size() < moves.size()
                                ? " The largest moves, of " + Text.count(moves.size(), "queue") + ":"
                                : ""))
                .table(
                        List.of("Queue", "From", "To", "Change"),
                        largest.stream()
                                .map(move -> List.of(
                                        move.topic() + "/" + move.queue(),
                                        Text.number(move.from()),
                                        Text.number(move.to()),
                                        (move.to() > move.from() ? "+" : "") + Text.number(move.to() - move.from()))))
                .irreversible();
    }

    /** No later than the preview, so that a reset passes over nothing that has come since. */
    private static Start pinned(Start start, Instant asOf) {
        return start.equals(Start.latest())
                        || start.time().filter(asOf::isBefore).isPresent()
                ? Start.at(asOf)
                : start;
    }

    private static long repeated(List<OffsetReset> moves) {
        return moves.stream()
                .mapToLong(move -> Math.max(0, move.from() - move.to()))
                .sum();
    }

    private static String summary(List<OffsetReset> moves) {
        long never = moves.stream()
                .mapToLong(move -> Math.max(0, move.to() - move.from()))
                .sum();
        return Text.count(repeated(moves), "message") + " will be handled again, and " + Text.number(never)
                + " passed over.";
    }

    private static @Nullable String topic(Visit visit) {
        return visit.required("topic").equals(ALL_TOPICS) ? null : visit.required("topic");
    }

    private static Start start(Visit visit) {
        return switch (visit.required("to")) {
            case "earliest" -> Start.earliest();
            case "latest" -> Start.latest();
            case "time" -> Start.at(visit.time("time"));
            default -> throw new IllegalArgumentException("a group moves to 'earliest', 'latest' or 'time'");
        };
    }
}

package io.keelmq.console;

import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Retention;
import io.keelmq.client.TopicInfo;
import io.keelmq.console.Routes.Done;
import io.keelmq.proto.config.Durations;
import io.keelmq.proto.config.Sizes;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The list of topics, a topic's queues, and changes to topics. */
final class TopicPages {
    private static final int PAGE = 50;

    /** {@code next} is the name after which the next page begins, or empty. */
    record Listing(List<TopicInfo> topics, String next) {}

    /** The offsets are null while the shard has no master. */
    record QueueRow(int queue, String shard, @Nullable QueueOffsets offsets) {}

    record Queues(TopicInfo topic, List<QueueRow> rows, Paging paging) {}

    private TopicPages() {}

    static void addTo(Routes routes) {
        routes.page("/topics", visit -> {
            List<TopicInfo> found = visit.admin().searchTopics(visit.text("search"), visit.text("after"), PAGE + 1);
            visit.show(
                    "topics",
                    found.size() > PAGE
                            ? new Listing(
                                    found.subList(0, PAGE), found.get(PAGE - 1).name())
                            : new Listing(found, ""));
        });
        routes.page("/topic/queues", TopicPages::queues);
        routes.change(
                "/topics/create",
                _ -> withRetention(
                        new Form("Create a topic", "Create", "/topics")
                                .field("text", "topic", "Name", "", "Letters, digits, dots, dashes and underscores.")
                                .field(
                                        "number",
                                        "queues",
                                        "Queues",
                                        16,
                                        "A group can use at most one member for each queue. They can be added to, but not taken away."),
                        Retention.DEFAULT),
                visit -> {
                    TopicInfo topic =
                            visit.admin().createTopic(visit.text("topic"), visit.integer("queues"), retention(visit));
                    return new Done(
                            "Created topic " + topic.name() + " with " + Text.count(topic.queues(), "queue") + ".",
                            Links.topic(topic.name()));
                });
        routes.change("/topic/expand", TopicPages::askToExpand, visit -> {
            TopicInfo topic = visit.admin().expandTopic(visit.required("topic"), visit.integer("queues"));
            return new Done(
                    "Expanded topic " + topic.name() + " to " + Text.count(topic.queues(), "queue") + ".",
                    Links.topic(topic.name()));
        });
        routes.change("/topic/retention", TopicPages::askForRetention, visit -> {
            TopicInfo topic = visit.admin().setRetention(visit.required("topic"), retention(visit));
            return new Done(
                    "Set the retention of topic " + topic.name() + ": " + describe(topic.retention()) + ".",
                    Links.topic(topic.name()));
        });
        routes.change("/topic/delete", TopicPages::askToDelete, visit -> {
            String topic = visit.required("topic");
            if (!visit.text("confirmation").equals(topic)) {
                throw new IllegalArgumentException("type the topic's name to delete it");
            }
            visit.admin().deleteTopic(topic);
            return new Done("Deleted topic " + topic + ".", "/topics");
        });
    }

    static TopicInfo topic(Visit visit) {
        return visit.admin().describeTopic(visit.required("topic"));
    }

    static List<String> shardsOf(TopicInfo topic) {
        return topic.placements().stream()
                .map(TopicInfo.Placement::shard)
                .distinct()
                .sorted()
                .toList();
    }

    static String describe(Retention retention) {
        Duration age = retention.age();
        String kept = age == null && !retention.compact()
                ? "the shard's default"
                : age == null || age.equals(Retention.FOREVER) ? "for ever" : spell(age);
        return kept
                + (retention.maxBytes() > 0 ? ", up to " + Sizes.format(retention.maxBytes()) : "")
                + (retention.dropUnread() ? ", drops unread" : "")
                + (retention.compact() ? ", compacted" : "");
    }

    private static void queues(Visit visit) {
        TopicInfo topic = topic(visit);
        Paging paging = Paging.of(visit, topic.queues());
        Map<Integer, QueueOffsets> offsets = visit.admin().offsets(topic.name(), paging.from(), Paging.SIZE).stream()
                .collect(Collectors.toMap(QueueOffsets::queue, queue -> queue));
        List<QueueRow> rows = topic.placements().stream()
                .flatMap(range -> IntStream.range(
                                Math.max(range.firstQueue(), paging.from()),
                                Math.min(range.firstQueue() + range.count(), paging.to()))
                        .mapToObj(queue -> new QueueRow(queue, range.shard(), offsets.get(queue))))
                .toList();
        visit.show("queues", new Queues(topic, rows, paging));
    }

    private static Form askToExpand(Visit visit) {
        TopicInfo topic = topic(visit);
        return new Form("Expand topic " + topic.name(), "Expand", Links.topic(topic.name()))
                .says("It has " + Text.count(topic.queues(), "queue") + ", and can never have fewer.")
                .says(
                        "Most keys will map to another queue. They keep their order for the SDK's clients, but not for Kafka's.")
                .field("number", "queues", "Queues in all", topic.queues() + 1, "")
                .irreversible();
    }

    private static Form askForRetention(Visit visit) {
        TopicInfo topic = topic(visit);
        return withRetention(
                        new Form("Set the retention of " + topic.name(), "Set retention", Links.topic(topic.name())),
                        topic.retention())
                .says("This applies to the messages that are there already. Those that it no longer keeps are deleted.")
                .irreversible();
    }

    private static Form askToDelete(Visit visit) {
        TopicInfo topic = topic(visit);
        return new Form("Delete topic " + topic.name(), "Delete the topic", Links.topic(topic.name()))
                .says("Every message in its " + Text.count(topic.queues(), "queue")
                        + " is deleted, whether or not a group has read it.")
                .field("text", "confirmation", "Type the topic's name", "", "")
                .irreversible();
    }

    private static Form withRetention(Form form, Retention now) {
        Duration age = now.age();
        return form.field(
                        "text",
                        "age",
                        "Keep for",
                        age == null ? "" : age.equals(Retention.FOREVER) ? "forever" : spell(age),
                        "Such as 12h, 30d or forever. Empty for the shard's default.")
                .field(
                        "text",
                        "size",
                        "Largest size",
                        exactly(now.maxBytes()),
                        "Such as 10GiB; beyond it the oldest messages go, read or not. Empty for no limit.")
                .checkbox(
                        "drop-unread",
                        "Drop unread messages",
                        now.dropUnread(),
                        "Messages expire even if a group has yet to read them.")
                .checkbox("compact", "Compact", now.compact(), "Only each key's newest message is kept.");
    }

    private static Retention retention(Visit visit) {
        String age = visit.text("age");
        return new Retention(
                age.isEmpty() ? null : age.equalsIgnoreCase("forever") ? Retention.FOREVER : Durations.parse(age),
                visit.has("drop-unread"),
                size(visit, "size"),
                visit.has("compact"));
    }

    /** 0 if the field is empty. */
    static long size(Visit visit, String field) {
        return visit.has(field) ? Sizes.parse(visit.text(field)) : 0;
    }

    /** For a field, which must give the same size back if it is left alone. */
    static String exactly(long bytes) {
        return bytes == 0 ? "" : Sizes.parse(Sizes.format(bytes)) == bytes ? Sizes.format(bytes) : Long.toString(bytes);
    }

    /** Without rounding, such as {@code 1d12h}. */
    private static String spell(Duration age) {
        String all = "%dd %dh %dm %ds %dms"
                .formatted(
                        age.toDays(), age.toHoursPart(), age.toMinutesPart(), age.toSecondsPart(), age.toMillisPart());
        return all.replaceAll("\\b0[a-z]+| ", "");
    }
}

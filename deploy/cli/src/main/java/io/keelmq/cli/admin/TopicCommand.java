package io.keelmq.cli.admin;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Confirmation;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Listing;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Retention;
import io.keelmq.client.TopicExistsException;
import io.keelmq.client.TopicInfo;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "topic", description = "Create, change, list, describe and delete topics.")
public final class TopicCommand {
    record Topics(List<Topic> topics) {}

    record Topic(String name, int queues, List<String> shards, Kept retention) {}

    /** The age is null for the shard's, and -1 for ever. */
    record Kept(
            @Nullable Double ageSeconds,
            boolean dropUnread,
            @Nullable Long maxBytes,
            boolean compact) {
        static Kept of(Retention retention) {
            Duration age = retention.age();
            return new Kept(
                    age == null ? null : Double.valueOf(age.equals(Retention.FOREVER) ? -1 : age.toMillis() / 1000.0),
                    retention.dropUnread(),
                    retention.maxBytes() == 0 ? null : retention.maxBytes(),
                    retention.compact());
        }
    }

    record Description(String name, int queues, long messages, List<Queue> offsets, Kept retention, boolean keyIndex) {}

    record Queue(int queue, String shard, long earliest, long end) {}

    private final Terminal terminal;

    public TopicCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Create a topic, with its queues spread over the shards.")
    void create(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--queues", paramLabel = "N", required = true, description = "How many queues.") int queues,
            @Option(names = "--if-absent", description = "Succeed if the topic exists already.") boolean ifAbsent,
            @Option(
                            names = "--shard",
                            paramLabel = "SHARD",
                            description = "Use only this shard; repeat it for several.")
                    @Nullable
                    List<String> shards,
            @Option(names = "--no-key-index", description = "Do not index its keys.") boolean noKeyIndex,
            @Mixin RetentionOptions options,
            @Mixin ClientOptions client)
            throws IOException {
        Retention retention = options.applyTo(Retention.DEFAULT);
        try (KeelClient keel = client.connect()) {
            keel.admin().createTopic(topic, queues, retention, shards == null ? List.of() : shards);
            if (noKeyIndex) {
                keel.admin().setKeyIndex(topic, false);
            }
            terminal.say("Created " + topic + " with " + Words.count(queues, "queue") + ".");
        } catch (TopicExistsException e) {
            if (!ifAbsent) {
                throw e;
            }
            terminal.say(topic + " exists already.");
        }
    }

    @Command(description = "Change what a topic keeps. It applies to the messages that are there already.")
    void set(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--key-index", negatable = true, description = "Index its keys for 'message find'.")
                    @Nullable
                    Boolean keyIndex,
            @Mixin RetentionOptions options,
            @Mixin ClientOptions client)
            throws IOException {
        if (options.isEmpty() && keyIndex == null) {
            throw new CommandException("give --retention, --drop-unread, --max-size, --compact or --key-index");
        }
        try (KeelClient keel = client.connect()) {
            if (!options.isEmpty()) {
                Retention retention =
                        options.applyTo(keel.admin().describeTopic(topic).retention());
                keel.admin().setRetention(topic, retention);
                terminal.say("The retention of " + topic + " is " + RetentionOptions.describe(retention) + ".");
            }
            if (keyIndex != null) {
                keel.admin().setKeyIndex(topic, keyIndex);
                terminal.say("The key index of " + topic + " is " + (keyIndex ? "on." : "off."));
            }
        }
    }

    @Command(description = "Give a topic more queues. Most keys then map to another queue.")
    void expand(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--queues", paramLabel = "N", required = true, description = "The new total.") int queues,
            @Mixin Confirmation confirmation,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            int before = keel.admin().describeTopic(topic).queues();
            if (queues < before) {
                throw new CommandException("%s has %d queues and cannot shrink to %d; give the new total"
                        .formatted(topic, before, queues));
            }
            if (queues > before) {
                confirmation.require(
                        terminal,
                        "Expand %s from %d to %d queues? Keys will move, and keep their order for SDKs from release 2 on."
                                .formatted(topic, before, queues));
                keel.admin().expandTopic(topic, queues);
            }
            terminal.say(topic + " has " + Words.count(queues, "queue") + ".");
        }
    }

    @Command(description = "List the topics.")
    void list(
            @Option(
                            names = "--prefix",
                            paramLabel = "TEXT",
                            defaultValue = "",
                            description = "Only names that start so.")
                    String prefix,
            @Mixin Listing listing,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<TopicInfo> topics = keel.admin().listTopics(prefix);
            if (listing.json()) {
                Json.print(
                        terminal,
                        new Topics(topics.stream()
                                .map(it -> new Topic(it.name(), it.queues(), shardsOf(it), Kept.of(it.retention())))
                                .toList()));
                return;
            }
            Table table = new Table("TOPIC", "QUEUES", "SHARDS", "RETENTION");
            listing.shown(topics)
                    .forEach(it -> table.row(
                            it.name(),
                            it.queues(),
                            String.join(",", shardsOf(it)),
                            RetentionOptions.describe(it.retention())));
            table.print(terminal);
            listing.sayRest(terminal, topics, "topic");
        }
    }

    @Command(description = "Show each queue's shard and offsets.")
    void describe(@Parameters(paramLabel = "TOPIC") String topic, @Mixin Listing listing, @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<Queue> queues = keel.admin().offsets(topic).stream()
                    .map(it -> new Queue(it.queue(), it.shard(), it.earliest(), it.end()))
                    .toList();
            long messages =
                    queues.stream().mapToLong(it -> it.end - it.earliest).sum();
            TopicInfo info = keel.admin().describeTopic(topic);
            Retention retention = info.retention();
            if (listing.json()) {
                Json.print(
                        terminal,
                        new Description(topic, queues.size(), messages, queues, Kept.of(retention), info.keyIndex()));
                return;
            }
            terminal.print("%s: %s in %s%s%s\n"
                    .formatted(
                            topic,
                            Words.count(messages, "message"),
                            Words.count(queues.size(), "queue"),
                            retention.equals(Retention.DEFAULT)
                                    ? ""
                                    : ", retention " + RetentionOptions.describe(retention),
                            info.keyIndex() ? "" : ", no key index"));
            Table table = new Table("QUEUE", "SHARD", "EARLIEST", "END", "MESSAGES");
            listing.shown(queues)
                    .forEach(it -> table.row(it.queue, it.shard, it.earliest, it.end, it.end - it.earliest));
            table.print(terminal);
            listing.sayRest(terminal, queues, "queue");
        }
    }

    @Command(description = "Delete a topic and its messages.")
    void delete(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Mixin Confirmation confirmation,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            String queues = Words.count(keel.admin().describeTopic(topic).queues(), "queue");
            confirmation.require(
                    terminal,
                    "Delete " + topic + " and every message in its " + queues
                            + "? They are unreadable at once. Their bytes leave the disks within a minute"
                            + " if they are most of a log and a sixteenth of a segment, otherwise within twice store.retention-age,"
                            + " and a bucket after archive.delete-after; 'keelmq shard purge' removes them now.");
            keel.admin().deleteTopic(topic);
            terminal.say("Deleted " + topic + ".");
        }
    }

    private static List<String> shardsOf(TopicInfo topic) {
        return topic.placements().stream()
                .map(TopicInfo.Placement::shard)
                .distinct()
                .sorted()
                .toList();
    }
}

package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.PendingMessage;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Schedules;
import io.keelmq.proto.wire.Names;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "schedule", description = "List, cancel and move scheduled messages, and resolve prepared ones.")
public final class ScheduleCommand {
    /** One pending message. */
    static final class Target {
        @Parameters(paramLabel = "TOPIC")
        String topic = "";

        @Option(names = "--id", required = true, paramLabel = "ID", description = "As 'schedule list' shows it.")
        String id = "";

        @Mixin
        final ClientOptions client = new ClientOptions();
    }

    /** A message in JSON. */
    record Row(
            String topic,
            int queue,
            @Nullable String id,
            String time,
            @Nullable String key,
            @Nullable String tag,
            int bodyBytes) {}

    record Rows(List<Row> messages) {}

    private final Terminal terminal;

    public ScheduleCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "List a topic's scheduled messages, the soonest first.")
    void list(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--prepared", description = "List its prepared messages instead, the oldest first.")
                    boolean prepared,
            @Option(names = "--max", paramLabel = "N", defaultValue = "100", description = "Default: 100.") int max,
            @Option(names = "--json", description = "Print JSON.") boolean json,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<Row> rows = (prepared
                            ? keel.schedules().listPrepared(topic, max)
                            : keel.schedules().list(topic, max))
                    .stream().map(ScheduleCommand::rowOf).toList();
            if (json) {
                Json.print(terminal, new Rows(rows));
            } else {
                Table table = new Table("ID", prepared ? "PREPARED" : "DUE", "QUEUE", "KEY", "BYTES");
                rows.forEach(row -> table.row(
                        row.id,
                        row.time,
                        row.queue,
                        Words.excerpt(Objects.requireNonNullElse(row.key, "")),
                        row.bodyBytes));
                table.print(terminal);
            }
            if (rows.size() == max) {
                terminal.say("There may be more; raise --max to see them.");
            }
        }
    }

    @Command(description = "Cancel a scheduled message.")
    void cancel(@Mixin Target target) throws IOException {
        change(target, "Cancelled", "scheduled", schedules -> schedules.cancel(target.topic, target.id));
    }

    @Command(description = "Give a scheduled message another time.")
    void reschedule(@Mixin Target target, @Mixin ScheduleOptions when) throws IOException {
        if (!when.isGiven()) {
            throw new CommandException("give --delay or --deliver-at");
        }
        change(
                target,
                "Rescheduled",
                "scheduled",
                schedules -> when.delay != null
                        ? schedules.reschedule(target.topic, target.id, when.delay)
                        : schedules.reschedule(target.topic, target.id, requireNonNull(when.time)));
    }

    @Command(description = "Deliver a prepared message.")
    void commit(@Mixin Target target) throws IOException {
        change(target, "Committed", "prepared", schedules -> schedules.commit(target.topic, target.id));
    }

    @Command(description = "Discard a prepared message.")
    void rollback(@Mixin Target target) throws IOException {
        change(target, "Rolled back", "prepared", schedules -> schedules.rollBack(target.topic, target.id));
    }

    private void change(Target target, String done, String kind, Function<Schedules, ScheduleOutcome> change)
            throws IOException {
        try (KeelClient keel = target.client.connect()) {
            String message = kind + " message " + Names.quote(target.id);
            switch (change.apply(keel.schedules())) {
                case DONE -> terminal.say(done + " the " + message + ".");
                case ALREADY_DELIVERED -> throw new CommandException("the " + message + " was already delivered");
                case ALREADY_CANCELLED -> throw new CommandException("the " + message + " was already cancelled");
                case UNKNOWN ->
                    throw new CommandException("the " + message + " is unknown in topic " + target.topic
                            + "; 'keelmq schedule list' shows those that are pending");
            }
        }
    }

    private static Row rowOf(PendingMessage message) {
        return new Row(
                message.topic(),
                message.queue(),
                message.id(),
                message.time().toString(),
                message.key() instanceof byte[] key ? new String(key, UTF_8) : null,
                message.tag(),
                message.bodyBytes());
    }
}

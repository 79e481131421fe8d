package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.proto.wire.Names;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "message", description = "Look up single messages.")
public final class MessageCommand {
    private static final Instant FAR_FUTURE = Instant.parse("9999-01-01T00:00:00Z");

    private final Terminal terminal;

    public MessageCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Print the message at an offset.")
    void get(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--queue", paramLabel = "N", required = true, description = "From 0.") int queue,
            @Option(names = "--offset", paramLabel = "N", required = true, description = "From 0.") long offset,
            @Option(names = "--json", description = "Print an object, not just the body.") boolean json,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            ReceivedMessage message = keel.admin()
                    .getMessage(topic, queue, offset)
                    .orElseThrow(
                            () -> missing(topic, keel.admin().offsets(topic).get(queue), offset));
            new MessagePrinter(terminal.out()).print(message, json);
        }
    }

    @Command(description = "Find the messages with a key, and say what each group did with them.")
    void find(
            @Parameters(paramLabel = "TOPIC") String topic,
            @Option(names = "--key", paramLabel = "KEY", required = true, description = "The whole key.") String key,
            @Option(names = "--from", paramLabel = "TIME", description = "Default: the earliest message.")
                    Optional<Instant> from,
            @Option(names = "--to", paramLabel = "TIME", description = "Default: the latest.") Optional<Instant> to,
            @Option(names = "--max", paramLabel = "N", defaultValue = "100", description = "Default: 100.") int max,
            @Option(names = "--json", description = "Print an object for each message.") boolean json,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<KeyMatch> found = keel.admin()
                    .findByKey(topic, key.getBytes(UTF_8), from.orElse(Instant.EPOCH), to.orElse(FAR_FUTURE), max);
            terminal.sayResolved("--from", from);
            terminal.sayResolved("--to", to);
            if (json) {
                MessagePrinter printer = new MessagePrinter(terminal.out());
                for (KeyMatch match : found) {
                    printer.printJson(match);
                }
            } else if (!found.isEmpty()) {
                Table table = new Table("QUEUE", "OFFSET", "SENT", "TAG", "GROUPS", "BODY");
                for (KeyMatch match : found) {
                    ReceivedMessage it = match.message();
                    String groups = match.groups().stream()
                            .map(outcome -> outcome.group() + ":" + Words.of(outcome.state()))
                            .collect(Collectors.joining(","));
                    table.row(
                            it.queue(),
                            it.offset(),
                            it.timestamp(),
                            it.tag(),
                            groups.isEmpty() ? null : groups,
                            Words.excerpt(it.bodyText()));
                }
                table.print(terminal);
            }
            terminal.say("Found " + Words.count(found.size(), "message") + " with the key " + Names.quote(key)
                    + (found.size() == max ? "; raise --max for more." : "."));
        }
    }

    private static CommandException missing(String topic, QueueOffsets queue, long offset) {
        String holds = queue.earliest() == queue.end()
                ? "it is empty"
                : "it holds offsets " + queue.earliest() + " to " + (queue.end() - 1);
        return new CommandException(
                "queue " + queue.queue() + " of " + topic + " has no message at offset " + offset + ": " + holds);
    }
}

package io.keelmq.cli.admin;

import io.keelmq.cli.messages.MessagePrinter;
import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.Confirmation;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.KeelClient;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "dlq", description = "List and redrive the messages that a group gave up on.")
public final class DeadLetterCommand {
    private final Terminal terminal;

    public DeadLetterCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "List a group's dead letters that have not been redriven, oldest first.")
    void list(
            @Parameters(paramLabel = "GROUP") String group,
            @Option(names = "--max", paramLabel = "N", defaultValue = "100", description = "Default: 100.") int max,
            @Option(names = "--json", description = "Print an object for each, as 'consume --json' does.") boolean json,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<DeadLetter> letters = keel.admin().deadLetters(group, max);
            if (json) {
                MessagePrinter printer = new MessagePrinter(terminal.out());
                for (DeadLetter letter : letters) {
                    printer.printJson(letter);
                }
            } else {
                printTable(letters);
            }
            if (letters.size() == max) {
                terminal.say("There may be more; raise --max to see them.");
            }
        }
    }

    @Command(description = "Send a group's dead letters back to their queues, for that group to try again.")
    void redrive(
            @Parameters(paramLabel = "GROUP") String group,
            @Option(names = "--max", paramLabel = "N", description = "Only the oldest N. Default: all.") @Nullable
                    Integer max,
            @Mixin Confirmation confirmation,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            String which = max == null ? "every dead letter" : "up to " + Words.count(max, "dead letter");
            confirmation.require(terminal, "Have " + group + " handle " + which + " again?");
            int redriven = keel.admin().redrive(group, Objects.requireNonNullElse(max, Integer.MAX_VALUE));
            terminal.say("Redrove " + Words.count(redriven, "message") + ".");
        }
    }

    private void printTable(List<DeadLetter> letters) throws IOException {
        Table table = new Table("TOPIC", "QUEUE", "OFFSET", "KEY", "ATTEMPTS", "ERROR");
        for (DeadLetter letter : letters) {
            table.row(
                    letter.topic(),
                    letter.queue(),
                    letter.offset(),
                    Words.excerpt(Objects.requireNonNullElse(letter.message().keyText(), "")),
                    letter.attempts(),
                    letter.error());
        }
        table.print(terminal);
    }
}

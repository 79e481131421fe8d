package io.keelmq.cli.admin;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.Confirmation;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Listing;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.TransactionInfo;
import io.keelmq.proto.wire.Names;
import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "transaction", description = "List and end the transactions that consumers wait for.")
public final class TransactionCommand {
    record Transactions(List<Row> transactions) {}

    record Row(String id, String user, String state, String started, List<String> shards) {
        Row(TransactionInfo info) {
            this(info.id(), info.user(), Words.of(info.state()), info.started().toString(), info.shards());
        }
    }

    private final Terminal terminal;

    public TransactionCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "List the unfinished transactions, oldest first.")
    void list(@Mixin Listing listing, @Mixin ClientOptions client) throws IOException {
        try (KeelClient keel = client.connect()) {
            List<Row> rows =
                    keel.admin().listTransactions().stream().map(Row::new).toList();
            if (listing.json()) {
                Json.print(terminal, new Transactions(rows));
                return;
            }
            Table table = new Table("ID", "USER", "STATE", "STARTED", "SHARDS");
            listing.shown(rows)
                    .forEach(it -> table.row(it.id, it.user, it.state, it.started, String.join(",", it.shards)));
            table.print(terminal);
            listing.sayRest(terminal, rows, "transaction");
        }
    }

    @Command(description = "Abort a transaction that is open or in doubt.")
    void abort(@Parameters(paramLabel = "ID") String id, @Mixin Confirmation confirmation, @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            confirmation.require(
                    terminal,
                    "Abort transaction " + Names.quote(id)
                            + "? Its messages will never be delivered, and its producer is fenced.");
            keel.admin().abortTransaction(id);
            terminal.say("Aborted.");
        }
    }

    @Command(description = "Commit a transaction that is in doubt, and that you know to have committed.")
    void commit(@Parameters(paramLabel = "ID") String id, @Mixin Confirmation confirmation, @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            confirmation.require(
                    terminal, "Commit transaction " + Names.quote(id) + "? Its messages will be delivered.");
            keel.admin().commitTransactionInDoubt(id);
            terminal.say("Committed.");
        }
    }
}

package io.keelmq.cli.admin;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Confirmation;
import io.keelmq.cli.terminal.Conversions;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Listing;
import io.keelmq.cli.terminal.Secrets;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.client.KeelClient;
import io.keelmq.client.UserInfo;
import io.keelmq.proto.config.Sizes;
import io.keelmq.proto.wire.Names;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "user", description = "Create, list and delete users, and set their secrets and quotas.")
public final class UserCommand {
    private static final String NEW_SECRET = "--new-secret-file";
    private static final String NEW_SECRET_HELP = "The user's new secret. Default: the text of $KEELMQ_NEW_SECRET.";

    record Users(List<Row> users) {}

    record Row(String name, String login, long produceQuota, long consumeQuota) {}

    private final Terminal terminal;

    public UserCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Create a user, who may do nothing until 'keelmq acl grant'.")
    void create(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = NEW_SECRET, paramLabel = "FILE", description = NEW_SECRET_HELP) @Nullable Path file,
            @Option(names = "--certificate", description = "Log in with a client certificate whose CN is NAME.")
                    boolean certificate,
            @Mixin ClientOptions client)
            throws IOException {
        if (certificate && file != null) {
            throw new CommandException("a user has a secret or a certificate; give one of the two");
        }
        String secret = certificate ? null : newSecret(file);
        try (KeelClient keel = client.connect()) {
            keel.admin().createUser(name, secret);
            terminal.say("Created user " + name + ".");
        }
    }

    @Command(description = "Give a user a new secret, which ends its connections.")
    void secret(
            @Parameters(paramLabel = "NAME") String name,
            @Option(names = NEW_SECRET, paramLabel = "FILE", description = NEW_SECRET_HELP) @Nullable Path file,
            @Mixin ClientOptions client)
            throws IOException {
        String secret = newSecret(file);
        try (KeelClient keel = client.connect()) {
            keel.admin().changeSecret(name, secret);
            terminal.say("User " + name + " has a new secret.");
        }
    }

    @Command(description = "Limit a user's bytes a second at each broker. A rate that is left out stays as it is.")
    void quota(
            @Parameters(paramLabel = "NAME") String name,
            @Option(
                            names = "--produce",
                            paramLabel = "SIZE",
                            converter = Conversions.Size.class,
                            description = "Such as 10MiB; 0 for no limit.")
                    @Nullable
                    Long produce,
            @Option(
                            names = "--consume",
                            paramLabel = "SIZE",
                            converter = Conversions.Size.class,
                            description = "Likewise.")
                    @Nullable
                    Long consume,
            @Mixin ClientOptions client)
            throws IOException {
        if (produce == null && consume == null) {
            throw new CommandException("give --produce, --consume or both");
        }
        try (KeelClient keel = client.connect()) {
            Optional<UserInfo> before = keel.admin().listUsers().stream()
                    .filter(user -> user.name().equals(name))
                    .findFirst();
            long producing = produce != null
                    ? produce
                    : before.map(UserInfo::produceQuota).orElse(0L);
            long consuming = consume != null
                    ? consume
                    : before.map(UserInfo::consumeQuota).orElse(0L);
            keel.admin().setQuota(name, producing, consuming);
            terminal.say("User %s: produce %s, consume %s.".formatted(name, rate(producing), rate(consuming)));
        }
    }

    @Command(description = "List the users.")
    void list(@Mixin Listing listing, @Mixin ClientOptions client) throws IOException {
        try (KeelClient keel = client.connect()) {
            List<Row> users = keel.admin().listUsers().stream()
                    .map(it -> new Row(
                            it.name(),
                            it.certificate() ? "certificate" : "secret",
                            it.produceQuota(),
                            it.consumeQuota()))
                    .toList();
            if (listing.json()) {
                Json.print(terminal, new Users(users));
                return;
            }
            Table table = new Table("USER", "LOGIN", "PRODUCE", "CONSUME");
            listing.shown(users)
                    .forEach(it -> table.row(it.name, it.login, rate(it.produceQuota), rate(it.consumeQuota)));
            table.print(terminal);
            listing.sayRest(terminal, users, "user");
        }
    }

    @Command(description = "Delete a user, which ends its connections.")
    void delete(
            @Parameters(paramLabel = "NAME") String name, @Mixin Confirmation confirmation, @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            confirmation.require(terminal, "Delete user " + Names.user(name) + " and its permissions?");
            keel.admin().deleteUser(name);
            terminal.say("Deleted user " + name + ".");
        }
    }

    private static String newSecret(@Nullable Path file) {
        return Secrets.read(file, NEW_SECRET, "KEELMQ_NEW_SECRET");
    }

    private static String rate(long bytesPerSecond) {
        return bytesPerSecond == 0 ? "unlimited" : Sizes.format(bytesPerSecond) + "/s";
    }
}

package io.keelmq.cli.admin;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Listing;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Permission;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "acl", description = "Grant, revoke and list users' permissions.")
public final class AclCommand {
    record Permissions(List<Row> permissions) {}

    record Row(String user, String action, String resource, String prefix, boolean exact) {
        Row(String user, Permission permission) {
            this(
                    user,
                    Words.of(permission.action()),
                    Words.of(permission.resource()),
                    permission.prefix().replaceFirst("\\*$", ""),
                    permission.isExact());
        }
    }

    /** The arguments that name a permission of a user. */
    static final class Named {
        @Parameters(index = "0", paramLabel = "USER")
        String user = "";

        @Parameters(
                index = "1",
                paramLabel = "ACTION",
                description = "produce, consume, administer, describe or create.")
        Permission.Action action = Permission.Action.CONSUME;

        @Option(
                names = "--topics",
                paramLabel = "NAME",
                description = "A topic, or with 'shop*' or 'shop.' all that start so; '*' for all.")
        @Nullable
        String topics;

        @Option(names = "--groups", paramLabel = "NAME", description = "A group, or all that start so, likewise.")
        @Nullable
        String groups;

        @Option(
                names = "--transactional-ids",
                paramLabel = "NAME",
                description = "A transactional id of Kafka's producers, or all that start so, likewise.")
        @Nullable
        String transactionalIds;

        @Option(names = "--cluster", description = "With administer: everything, users included.")
        boolean cluster;

        Permission permission() {
            if (Stream.of(topics, groups, transactionalIds)
                                    .filter(Objects::nonNull)
                                    .count()
                            + (cluster ? 1 : 0)
                    != 1) {
                throw new CommandException(
                        "give one of --topics NAME, --groups NAME, --transactional-ids NAME and --cluster");
            }
            if (transactionalIds != null) {
                return Permission.transactionalIds(action, name(transactionalIds));
            }
            if (topics != null) {
                return Permission.topics(action, name(topics));
            }
            return groups != null
                    ? Permission.groups(action, name(groups))
                    : new Permission(action, Permission.Resource.CLUSTER, "");
        }

        /** An empty argument is more often a script's unset variable than a wish to allow everything. */
        private static String name(String text) {
            if (text.isEmpty()) {
                throw new CommandException("the name is empty; write '*' to mean every name");
            }
            return text;
        }
    }

    private final Terminal terminal;

    public AclCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Give a user a permission.")
    void grant(@Mixin Named named, @Mixin ClientOptions client) throws IOException {
        Permission permission = named.permission();
        try (KeelClient keel = client.connect()) {
            keel.admin().grant(named.user, permission);
            terminal.say("Granted.");
        }
    }

    @Command(description = "Take a permission back, from open connections too.")
    void revoke(@Mixin Named named, @Mixin ClientOptions client) throws IOException {
        Permission permission = named.permission();
        try (KeelClient keel = client.connect()) {
            keel.admin().revoke(named.user, permission);
            terminal.say("Revoked.");
        }
    }

    @Command(description = "List the permissions.")
    void list(
            @Parameters(paramLabel = "USER", arity = "0..1", description = "Only this user's.") @Nullable String only,
            @Mixin Listing listing,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<Row> rows = keel.admin().listUsers().stream()
                    .filter(user -> only == null || user.name().equals(only))
                    .flatMap(user -> user.permissions().stream().map(it -> new Row(user.name(), it)))
                    .toList();
            if (listing.json()) {
                Json.print(terminal, new Permissions(rows));
                return;
            }
            Table table = new Table("USER", "ACTION", "RESOURCE", "NAMES");
            listing.shown(rows)
                    .forEach(it -> table.row(it.user, it.action, it.resource, it.exact ? it.prefix : it.prefix + "*"));
            table.print(terminal);
            listing.sayRest(terminal, rows, "permission");
        }
    }
}

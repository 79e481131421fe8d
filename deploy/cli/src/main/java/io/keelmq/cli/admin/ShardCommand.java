package io.keelmq.cli.admin;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.Confirmation;
import io.keelmq.cli.terminal.Json;
import io.keelmq.cli.terminal.Table;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.KeelClient;
import io.keelmq.client.PurgeOption;
import io.keelmq.client.ShardInfo;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "shard", description = "List, cordon, remove and purge shards.")
public final class ShardCommand {
    record Shards(List<Shard> shards) {}

    record Shard(String name, String state, int replicas, long queues, int slots) {}

    private final Terminal terminal;

    public ShardCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Command(description = "Show what each shard holds, and whether it takes new queues.")
    void list(@Option(names = "--json", description = "Print JSON.") boolean json, @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            List<ShardInfo> shards = keel.admin().listShards();
            List<Shard> rows = shards.stream()
                    .map(it -> new Shard(it.name(), Words.of(it.state()), it.replicas(), it.queues(), it.slots()))
                    .toList();
            if (json) {
                Json.print(terminal, new Shards(rows));
                return;
            }
            Table table = new Table("SHARD", "STATE", "REPLICAS", "QUEUES", "SLOTS");
            rows.forEach(it -> table.row(it.name, it.state, it.replicas, it.queues, it.slots));
            table.print(terminal);
            if (shards.stream().anyMatch(it -> it.state() == ShardInfo.State.NEW)) {
                terminal.say("A new shard takes queues once it has as many replicas as the others, or is uncordoned.");
            }
        }
    }

    @Command(description = "Keep new queues away from a shard. It goes on serving those that it has.")
    void cordon(@Parameters(paramLabel = "SHARD") String shard, @Mixin ClientOptions client) throws IOException {
        try (KeelClient keel = client.connect()) {
            keel.admin().cordonShard(shard);
            terminal.say(shard + " takes no new queues.");
        }
    }

    @Command(description = "Let a cordoned or new shard take new queues.")
    void uncordon(@Parameters(paramLabel = "SHARD") String shard, @Mixin ClientOptions client) throws IOException {
        try (KeelClient keel = client.connect()) {
            int replicas = keel.admin().uncordonShard(shard).replicas();
            terminal.say(shard + " takes new queues, with " + Words.count(replicas, "replica") + ".");
        }
    }

    @Command(description = "Take an empty shard whose brokers have stopped out of the cluster.")
    void remove(
            @Parameters(paramLabel = "SHARD") String shard,
            @Mixin Confirmation confirmation,
            @Mixin ClientOptions client)
            throws IOException {
        try (KeelClient keel = client.connect()) {
            confirmation.require(terminal, "Remove " + shard + " and forget its brokers?");
            keel.admin().removeShard(shard);
            terminal.say("Removed " + shard + ". Its brokers' directories may be deleted.");
        }
    }

    @Command(description = "Remove every deleted, expired and superseded byte from a shard's disks and its bucket.")
    void purge(
            @Parameters(paramLabel = "SHARD") String shard,
            @Option(
                            names = "--own-bucket",
                            description =
                                    "After a restore or a forced election: no copy of this cluster uses the bucket.")
                    boolean ownBucket,
            @Option(
                            names = "--accept-loss",
                            description = "Give up the parts of the archive that are damaged or missing.")
                    boolean acceptLoss,
            @Mixin Confirmation confirmation,
            @Mixin ClientOptions client)
            throws IOException {
        List<PurgeOption> options = new ArrayList<>();
        String question = "Purge " + shard
                + "? It copies what is live out of the whole log, and earlier backups lose what it deletes from a bucket.";
        if (ownBucket) {
            options.add(PurgeOption.OWN_BUCKET);
            question += " A copy of this cluster that uses the bucket would lose it too.";
        }
        if (acceptLoss) {
            options.add(PurgeOption.ACCEPT_LOSS);
            question += " Messages in damaged or missing archive files will be lost for good.";
        }
        try (KeelClient keel = client.connect()) {
            confirmation.require(terminal, question);
            keel.admin().purgeShard(shard, options.toArray(PurgeOption[]::new));
            terminal.say("Purged " + shard + ".");
        }
    }
}

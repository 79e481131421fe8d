package io.keelmq.cli.server;

import io.keelmq.cli.terminal.Terminal;
import io.keelmq.nameserver.zookeeper.EmbeddedZooKeeper;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;

@Command(name = "zookeeper", description = "Run an Apache ZooKeeper server, alone or in an ensemble.")
public final class ZooKeeperCommand extends ServerCommand {
    public ZooKeeperCommand(Terminal terminal) {
        super(terminal, EmbeddedZooKeeper.SETTINGS);
    }

    @Override
    void serve(Settings settings, Serving serving) throws IOException {
        EmbeddedZooKeeper zookeeper = EmbeddedZooKeeper.start(settings);
        serving.await(
                "zookeeper on " + zookeeper.address(), CompletableFuture.completedFuture(null), zookeeper.stopped());
        zookeeper.close();
    }

    @Override
    void check(Settings settings) throws IOException {
        EmbeddedZooKeeper.check(settings);
    }
}

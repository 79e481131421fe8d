package io.keelmq.cli.dev;

import io.keelmq.broker.Broker;
import io.keelmq.cli.server.ServerOptions;
import io.keelmq.cli.server.Serving;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "dev", description = "Run ZooKeeper, a nameserver, a master and a slave in one process.")
public final class DevCommand implements Callable<Integer> {
    private static final Setting<Path> DIR = Setting.path("dir", null, "Give --dir, the directory for all the data.");

    private final Terminal terminal;

    @Option(names = "--dir", paramLabel = "PATH", description = "Where all the data is kept, across restarts too.")
    private @Nullable String directory;

    @Option(names = "--port", description = "The nameserver's port; 0 takes a free one. Default: 9876.")
    private int port = 9876;

    @Mixin
    private final ServerOptions options = new ServerOptions();

    public DevCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException {
        if (port < 0 || port > 65_535) {
            throw new CommandException("--port " + port + " is not between 0 and 65535");
        }
        Settings settings = options.load(Broker.SETTINGS, directory == null ? Map.of() : Map.of("dir", directory));
        Serving serving = new Serving(terminal);
        LocalCluster cluster =
                LocalCluster.in(settings.get(DIR)).port(port).settings(settings).start();
        serving.await(
                "a master and a slave, with their nameserver on " + cluster.nameserverAddress(),
                CompletableFuture.completedFuture(null),
                cluster.stopped());
        cluster.close();
        return 0;
    }
}

package io.keelmq.cli.server;

import io.keelmq.cli.terminal.Terminal;
import io.keelmq.nameserver.Nameserver;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine.Command;

@Command(name = "nameserver", description = "Run a nameserver, which keeps routes and elects masters.")
public final class NameserverCommand extends ServerCommand {
    public NameserverCommand(Terminal terminal) {
        super(terminal, Nameserver.SETTINGS);
    }

    @Override
    void serve(Settings settings, Serving serving) throws IOException {
        Nameserver nameserver = Nameserver.start(settings);
        serving.await(
                "nameserver on " + nameserver.address(), CompletableFuture.completedFuture(null), nameserver.stopped());
        nameserver.close();
    }

    @Override
    void check(Settings settings) throws IOException {
        Nameserver.check(settings);
    }
}

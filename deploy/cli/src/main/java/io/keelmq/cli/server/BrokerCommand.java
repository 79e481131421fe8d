package io.keelmq.cli.server;

import io.keelmq.broker.Broker;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.proto.config.Settings;
import java.io.IOException;
import picocli.CommandLine.Command;

@Command(name = "broker", description = "Run a broker: one replica of a shard.")
public final class BrokerCommand extends ServerCommand {
    public BrokerCommand(Terminal terminal) {
        super(terminal, Broker.SETTINGS);
    }

    @Override
    void serve(Settings settings, Serving serving) throws IOException {
        Broker broker = Broker.start(settings);
        serving.await("broker on " + broker.address(), broker.ready(), broker.stopped());
        broker.close();
    }

    @Override
    void check(Settings settings) throws IOException {
        Broker.check(settings);
    }
}

package io.keelmq.cli.dev;

import io.keelmq.broker.Broker;
import io.keelmq.broker.kafka.KafkaSettings;
import io.keelmq.cli.server.ConsoleCommand;
import io.keelmq.cli.server.ServerOptions;
import io.keelmq.cli.server.Serving;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.client.KeelClient;
import io.keelmq.console.Console;
import io.keelmq.nameserver.AddressSettings;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "dev", description = "Run ZooKeeper, a nameserver, a master, a slave and the console in one process.")
public final class DevCommand implements Callable<Integer> {
    private static final Setting<Path> DIR = Setting.path("dir", null, "Give --dir, the directory for all the data.");
    private static final int DEFAULT_PORT = 9876;
    /** The address settings are the nameserver's here, and the brokers' follow from them. */
    private static final List<Setting<?>> OF_BROKERS = Broker.SETTINGS.stream()
            .filter(setting ->
                    AddressSettings.ALL.stream().noneMatch(taken -> taken.key().equals(setting.key())))
            .toList();

    private static final List<Setting<?>> PLACING = List.of(
            AddressSettings.LISTEN,
            AddressSettings.ADVERTISE,
            AddressSettings.NAMED_LISTEN,
            AddressSettings.NAMED_ADVERTISE);

    private static final List<Setting<?>> KNOWN =
            Stream.concat(OF_BROKERS.stream(), AddressSettings.ALL.stream()).toList();

    private final Terminal terminal;

    @Option(names = "--dir", paramLabel = "PATH", description = "Where all the data is kept, across restarts too.")
    private @Nullable String directory;

    @Option(names = "--port", description = "The nameserver's port; 0 takes a free one. Default: 9876.")
    private @Nullable Integer port;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "The nameserver's address, in place of --port. The brokers then take the next two ports.")
    private @Nullable String listen;

    @Option(
            names = "--advertise",
            paramLabel = "HOST:PORT",
            description = "Where clients reach the nameserver, and the brokers on the next two ports.")
    private @Nullable String advertise;

    @Option(
            names = "--kafka-listen",
            paramLabel = "HOST:PORT",
            description =
                    "Where Kafka's clients reach the first broker; the second takes the next port. Default: 127.0.0.1:9092, or nowhere with --listen.")
    private @Nullable String kafkaListen;

    @Option(names = "--cluster-secret-file", paramLabel = "PATH", description = "A secret, to turn authentication on.")
    private @Nullable String secretFile;

    @Option(names = "--insecure", description = "Listen off loopback even without authentication.")
    private boolean insecure;

    @Mixin
    private final ServerOptions options = new ServerOptions();

    public DevCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException {
        Settings settings = options.load(KNOWN, flags());
        Serving serving = new Serving(terminal);
        Placement placement = placement(settings.only(AddressSettings.ALL));
        LocalCluster.Builder plan =
                LocalCluster.in(settings.get(DIR)).placement(placement).settings(settings.only(OF_BROKERS));
        boolean choosesKafkaPort = placement instanceof Placement.Loopback
                && settings.only(KafkaSettings.ADDRESSES).isEmpty();
        boolean usualIsTaken = choosesKafkaPort && !KafkaPorts.isFree("127.0.0.1", KafkaPorts.USUAL);
        LocalCluster cluster = (choosesKafkaPort
                        ? plan.kafkaPorts(KafkaPorts.onLoopback(usualIsTaken ? 0 : KafkaPorts.USUAL))
                        : plan)
                .start();
        Optional<Address> kafka = cluster.kafkaAddresses().stream().findFirst();
        // Not a field, because the log's level counts only before the first logger is made.
        Logger log = LoggerFactory.getLogger(DevCommand.class);
        cluster.httpAddresses()
                .forEach((server, address) -> log.info("The metrics of {} are at http://{}/metrics", server, address));
        if (usualIsTaken) {
            log.warn("Port {} is in use, so Kafka's clients are served on {}", KafkaPorts.USUAL, kafka.orElseThrow());
        }
        Console console = startConsole(cluster, log);
        serving.await(
                "a master and a slave, "
                        + kafka.map(address -> "for Kafka's clients on " + address + ", ")
                                .orElse("") + "with their nameserver on " + cluster.nameserverAddress()
                        + " and the console on " + console.url(),
                CompletableFuture.completedFuture(null),
                cluster.stopped());
        try (cluster) {
            console.close();
        }
        return 0;
    }

    /** After the servers, since in the image the nameserver's health endpoint has the console's usual port. */
    private static Console startConsole(LocalCluster cluster, Logger log) throws IOException {
        Supplier<KeelClient.Builder> clients = () -> cluster.connection().requestTimeout(ConsoleCommand.TIMEOUT);
        try {
            return Console.start(Console.Access.loopback(ConsoleCommand.USUAL_PORT), clients);
        } catch (IOException taken) {
            log.warn("Port {} is in use, so the console takes a free one", ConsoleCommand.USUAL_PORT);
            return Console.start(Console.Access.loopback(0), clients);
        }
    }

    private Map<String, String> flags() {
        Map<String, String> flags = new HashMap<>();
        Optional.ofNullable(directory).ifPresent(given -> flags.put(DIR.key(), given));
        Optional.ofNullable(listen).ifPresent(given -> flags.put(AddressSettings.LISTEN.key(), given));
        Optional.ofNullable(advertise).ifPresent(given -> flags.put(AddressSettings.ADVERTISE.key(), given));
        Optional.ofNullable(secretFile).ifPresent(given -> flags.put(AuthSettings.SECRET_FILE.key(), given));
        Optional.ofNullable(kafkaListen).ifPresent(given -> flags.put(KafkaSettings.LISTEN.key(), given));
        if (insecure) {
            flags.put(AuthSettings.INSECURE.key(), "true");
        }
        return flags;
    }

    private Placement placement(Settings addresses) {
        boolean placed = !addresses.only(PLACING).isEmpty();
        if (port == null) {
            return placed ? new Placement.Fixed(addresses) : new Placement.Loopback(DEFAULT_PORT, addresses);
        }
        if (port < 0 || port > 65_535) {
            throw new CommandException("--port " + port + " is not between 0 and 65535");
        }
        if (placed) {
            throw new CommandException("--port keeps every server on loopback, and does not go with 'listen',"
                    + " 'advertise' or other addresses; give the port in --listen instead");
        }
        return new Placement.Loopback(port, addresses);
    }
}

package io.keelmq.cli.server;

import io.keelmq.cli.terminal.ClusterOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.console.Console;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "console", description = "Serve the web console. Each visitor logs in as a user of the cluster.")
public final class ConsoleCommand implements Callable<Integer> {
    public static final int USUAL_PORT = 9880;

    /** Shorter than a command's, since somebody is waiting for a page. */
    public static final Duration TIMEOUT = Duration.ofSeconds(10);

    private final Terminal terminal;

    @Option(
            names = "--listen",
            paramLabel = "HOST:PORT",
            description = "Where browsers reach it. Default: 127.0.0.1:9880.")
    private String listen = "127.0.0.1:" + USUAL_PORT;

    @Option(
            names = "--host",
            paramLabel = "NAME",
            description = "A host name that browsers use for it, besides localhost; may be repeated.")
    private List<String> hosts = new ArrayList<>();

    @Option(names = "--https-certificate", paramLabel = "FILE", description = "Its certificate for browsers, in PEM.")
    private @Nullable Path certificate;

    @Option(names = "--https-key", paramLabel = "FILE", description = "That certificate's key, in PEM.")
    private @Nullable Path key;

    @Option(names = "--insecure", description = "Listen off loopback even without HTTPS.")
    private boolean insecure;

    @Option(names = "--allow-anonymous", description = "Listen off loopback even if the cluster has no authentication.")
    private boolean anonymous;

    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long a page or a change keeps trying. Default: 10s.")
    private Duration timeout = TIMEOUT;

    public ConsoleCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException {
        if ((certificate == null) != (key == null)) {
            throw new CommandException("--https-certificate and --https-key go together; give both or neither");
        }
        Serving serving = new Serving(terminal);
        Console.Access access = new Console.Access(
                Address.parse(listen).resolve(),
                certificate == null || key == null
                        ? null
                        : TlsContext.forBrowsers(certificate, key).jdk(),
                Set.copyOf(hosts),
                insecure,
                anonymous);
        // Bad options are refused now, and not by the first page.
        cluster.builder().requestTimeout(timeout);
        try (Console console = Console.start(access, () -> cluster.builder().requestTimeout(timeout))) {
            serving.await(
                    "the console on " + console.url(),
                    CompletableFuture.completedFuture(null),
                    new CompletableFuture<>());
        }
        return 0;
    }
}

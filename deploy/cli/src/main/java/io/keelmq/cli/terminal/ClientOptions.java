package io.keelmq.cli.terminal;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The options of every command that talks to a cluster. */
public final class ClientOptions {
    @Option(
            names = "--nameserver",
            paramLabel = "H:P,...",
            description = "The nameservers. Default: $KEELMQ_NAMESERVER, else localhost:9876.")
    private String nameservers = defaultNameservers();

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long to keep trying, as through a failover. Default: 30s.")
    private Duration timeout = Duration.ofSeconds(30);

    public KeelClient connect() {
        return KeelClient.builder(nameservers).requestTimeout(timeout).connect();
    }

    public Producer.Builder producer(KeelClient keel) {
        return keel.producer().sendTimeout(timeout);
    }

    public Duration timeout() {
        return timeout;
    }

    private static String defaultNameservers() {
        String given = System.getenv("KEELMQ_NAMESERVER");
        return given == null || given.isBlank() ? "localhost:9876" : given;
    }
}

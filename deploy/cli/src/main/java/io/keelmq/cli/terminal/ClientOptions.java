package io.keelmq.cli.terminal;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of every command that talks to a cluster. */
public final class ClientOptions {
    @Mixin
    private final ClusterOptions cluster = new ClusterOptions();

    @Option(
            names = "--timeout",
            paramLabel = "DURATION",
            description = "How long to keep trying, as through a failover. Default: 30s.")
    private Duration timeout = Duration.ofSeconds(30);

    @Option(names = "--user", paramLabel = "NAME", description = "Who to log in as. Default: $KEELMQ_USER.")
    private @Nullable String user = Environment.text("KEELMQ_USER");

    @Option(
            names = "--secret-file",
            paramLabel = "FILE",
            description = "The user's secret. Default: $KEELMQ_SECRET_FILE, else the text of $KEELMQ_SECRET.")
    private @Nullable Path secretFile = Environment.path("KEELMQ_SECRET_FILE");

    public KeelClient connect() {
        KeelClient.Builder builder = cluster.builder().requestTimeout(timeout);
        if (user != null) {
            builder.credentials(user, Secrets.readFor(user, secretFile, "--secret-file", "KEELMQ_SECRET"));
        } else if (secretFile != null) {
            throw new CommandException("there is a secret but no user; give --user NAME, or set KEELMQ_USER");
        }
        return builder.connect();
    }

    public Producer.Builder producer(KeelClient keel) {
        return keel.producer().sendTimeout(timeout);
    }

    public Duration timeout() {
        return timeout;
    }
}

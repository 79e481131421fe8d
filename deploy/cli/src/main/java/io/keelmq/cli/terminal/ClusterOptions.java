package io.keelmq.cli.terminal;

import io.keelmq.client.KeelClient;
import java.util.Objects;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options that say where a cluster is, and how to reach it. */
public final class ClusterOptions {
    @Option(
            names = "--nameserver",
            paramLabel = "H:P,...",
            description = "The nameservers. Default: $KEELMQ_NAMESERVER, else localhost:9876.")
    private String nameservers = Objects.requireNonNullElse(Environment.text("KEELMQ_NAMESERVER"), "localhost:9876");

    @Mixin
    private final TlsOptions tls = new TlsOptions();

    /** A new one, without credentials. */
    public KeelClient.Builder builder() {
        KeelClient.Builder builder = KeelClient.builder(nameservers);
        tls.applyTo(builder);
        return builder;
    }
}

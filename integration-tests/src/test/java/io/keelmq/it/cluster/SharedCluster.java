package io.keelmq.it.cluster;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.client.KeelClient;
import java.io.IOException;
import java.nio.file.Path;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** One {@link LocalCluster} for all of a class's tests, by default of two shards with small segments. */
public final class SharedCluster implements BeforeAllCallback, AfterAllCallback {
    private final UnaryOperator<LocalCluster.Builder> shape;
    private Scratch scratch;
    private LocalCluster cluster;

    public SharedCluster() {
        this(UnaryOperator.identity());
    }

    public SharedCluster(UnaryOperator<LocalCluster.Builder> shape) {
        this.shape = shape;
    }

    public LocalCluster servers() {
        return cluster;
    }

    public Path directory() {
        return scratch.directory();
    }

    public KeelClient client() {
        return cluster.client();
    }

    public String nameserverAddress() {
        return cluster.nameserverAddress();
    }

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        scratch = new Scratch();
        cluster = shape.apply(LocalCluster.in(scratch.directory()).shards(2).set("store.segment-size", "16MiB"))
                .start();
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        try (var _ = scratch) {
            if (cluster != null) {
                cluster.close();
            }
        }
    }
}

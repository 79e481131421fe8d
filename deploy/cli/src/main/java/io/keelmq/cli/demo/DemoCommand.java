package io.keelmq.cli.demo;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.proto.config.Sizes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "demo", description = "Show a lagging consumer being served by the slave, on a throwaway cluster.")
public final class DemoCommand implements Callable<Integer> {
    private final Terminal terminal;

    @Parameters(
            arity = "0..1",
            paramLabel = "FILE",
            description = "Send its lines, repeated if it is small. Default: made-up orders.")
    private @Nullable Path file;

    private volatile boolean stopRequested;

    public DemoCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException {
        try (DemoInput input = file == null ? DemoInput.orders() : DemoInput.of(file)) {
            terminal.onStop(() -> stopRequested = true);
            Path directory = Files.createTempDirectory(temporaryRoot(), "keelmq-demo-");
            try {
                run(directory, input);
            } finally {
                delete(directory);
            }
        }
        return 0;
    }

    private void run(Path directory, DemoInput input) throws IOException {
        terminal.say("Starting ZooKeeper, a nameserver, a master and a slave in " + directory + "...");
        try (LocalCluster cluster = LocalCluster.in(directory)
                .set("store.segment-size", Story.SEGMENT_BYTES)
                .set("store.hot-window", Story.HOT_WINDOW_BYTES)
                .start()) {
            terminal.say("The hot window is set to just " + Sizes.format(Story.HOT_WINDOW_BYTES)
                    + ", so older messages are cold.");
            new Story(terminal, cluster, input, () -> stopRequested).tell();
            terminal.out().flush();
        }
    }

    /** Java itself ignores TMPDIR on Linux. */
    private static Path temporaryRoot() {
        String given = System.getenv("TMPDIR");
        return Path.of(given == null || given.isBlank() ? System.getProperty("java.io.tmpdir") : given);
    }

    private static void delete(Path directory) throws IOException {
        try (Stream<Path> tree = Files.walk(directory)) {
            for (Path path : tree.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}

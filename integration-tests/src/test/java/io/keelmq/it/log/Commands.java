package io.keelmq.it.log;

import io.keelmq.it.cluster.CommandResult;
import java.util.stream.Stream;

/** Runs the system's own tools. */
final class Commands {
    private Commands() {}

    static CommandResult run(String... words) {
        return CommandResult.run(new ProcessBuilder(words), new byte[0]);
    }

    /** Whether this process is root and has all these programs. */
    static boolean isRootWith(String... programs) {
        return run("id", "-u").out().strip().equals("0")
                && Stream.of(programs)
                        .allMatch(name ->
                                run("sh", "-c", "command -v \"$0\"", name).exitCode() == 0);
    }
}

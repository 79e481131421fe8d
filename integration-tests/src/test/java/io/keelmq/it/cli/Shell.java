package io.keelmq.it.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.Keelmq;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.it.cluster.CommandResult;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;

/** Runs client commands in the test's own JVM, which saves starting one for each. Words are split at spaces. */
public record Shell(String nameserver) {
    public CommandResult run(String line) {
        return run(line, "");
    }

    public CommandResult run(String line, String input) {
        return run(line, input.getBytes(UTF_8));
    }

    CommandResult run(String line, byte[] input) {
        return runAsGiven(line + " --nameserver " + nameserver, input);
    }

    public static CommandResult runAsGiven(String line, byte[] input) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        Terminal terminal =
                new Terminal(new ByteArrayInputStream(input), out, new PrintStream(err, true, UTF_8), _ -> {});
        int exitCode = Keelmq.run(terminal, line.split(" ", -1));
        return new CommandResult(exitCode, out.toByteArray(), err.toString(UTF_8));
    }

    public static void assertOneClearLine(CommandResult result, String... words) {
        assertThat(result.exitCode()).as(result.err()).isNotZero();
        assertThat(result.out()).isEmpty();
        assertThat(result.err().lines()).singleElement().asString().startsWith("keelmq: ");
        assertThat(result.err()).contains(words).doesNotContain("Exception");
    }
}

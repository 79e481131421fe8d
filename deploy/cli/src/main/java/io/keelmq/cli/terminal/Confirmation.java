package io.keelmq.cli.terminal;

import java.io.IOException;
import picocli.CommandLine.Option;

/** The {@code --yes} option of a command that cannot be undone. */
public final class Confirmation {
    @Option(
            names = {"-y", "--yes"},
            description = "Do not ask first.")
    private boolean yes;

    public void require(Terminal terminal, String question) throws IOException {
        if (!yes) {
            terminal.confirm(question);
        }
    }
}

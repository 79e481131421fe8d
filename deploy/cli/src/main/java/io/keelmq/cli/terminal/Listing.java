package io.keelmq.cli.terminal;

import java.io.IOException;
import java.util.List;
import picocli.CommandLine.Option;

/** The options of a command whose answer may have 100,000 rows: people get the first, and scripts get all. */
public final class Listing {
    private static final int ROWS = 100;

    @Option(names = "--json", description = "Print JSON, with every row.")
    private boolean json;

    @Option(names = "--all", description = "Print every row, not just the first " + ROWS + ".")
    private boolean all;

    public boolean json() {
        return json;
    }

    public boolean shortens(List<?> rows) {
        return !all && !json && rows.size() > ROWS;
    }

    public <T> List<T> shown(List<T> rows) {
        return shortens(rows) ? rows.subList(0, ROWS) : rows;
    }

    /** Says how many rows were left out, if any were. */
    public void sayRest(Terminal terminal, List<?> rows, String noun) throws IOException {
        if (shortens(rows)) {
            terminal.say("... and " + Words.count(rows.size() - ROWS, "more " + noun) + "; --all shows every one");
        }
    }
}

package io.keelmq.cli.terminal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.Console;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** A command's link to its user. Data goes to standard output, and all else to standard error. */
public final class Terminal {
    private static final int BUFFER_BYTES = 64 * 1024;

    private final InputStream in;
    private volatile OutputStream out;
    private final boolean standardOutput;
    private final PrintStream err;
    private final Consumer<Runnable> stopRequests;

    /** {@code stopRequests} is given what to run when the user asks the command to stop. */
    public Terminal(InputStream in, OutputStream out, PrintStream err, Consumer<Runnable> stopRequests) {
        this.in = in;
        this.out = new BufferedOutputStream(out, BUFFER_BYTES);
        this.standardOutput = out instanceof StandardOutput;
        this.err = err;
        this.stopRequests = stopRequests;
    }

    /** The process's own. */
    public static Terminal system() {
        return new Terminal(System.in, new StandardOutput(), System.err, Signals::onStop);
    }

    /** Whether output goes to a screen that can be redrawn. */
    public boolean isScreen() {
        return standardOutput
                && System.console() instanceof Console console
                && console.isTerminal()
                && !"dumb".equals(System.getenv("TERM"));
    }

    public InputStream in() {
        return in;
    }

    /** Buffered, and flushed when the command ends. */
    public OutputStream out() {
        return out;
    }

    /** Drops all further output, so that a write which hangs does not keep the command from ending. */
    public void abandonOutput() {
        out = OutputStream.nullOutputStream();
    }

    public PrintStream err() {
        return err;
    }

    /** Prints a line of data. */
    public void print(String line) throws IOException {
        out.write((line + "\n").getBytes(UTF_8));
    }

    /** Tells the user a line that is not data, after the data so far. */
    public void say(String line) throws IOException {
        out.flush();
        err.println(line);
    }

    /** Shows how a time was understood, so that a slip is seen before it costs anything. */
    public void sayResolved(String option, Optional<Instant> time) throws IOException {
        if (time.isPresent()) {
            say(option + " is " + Times.describe(time.get()) + ".");
        }
    }

    /** Returns only if the user agrees. */
    void confirm(String question) throws IOException {
        out.flush();
        err.print(question + " [y/N] ");
        err.flush();
        String answer = new BufferedReader(new InputStreamReader(in, UTF_8)).readLine();
        if (answer == null || !Set.of("y", "yes").contains(answer.strip().toLowerCase(Locale.ROOT))) {
            throw new CommandException("not confirmed, so nothing was changed; answer y, or add --yes");
        }
    }

    /** Has SIGTERM and Ctrl-C run this, on another thread, instead of ending the process. */
    public void onStop(Runnable action) {
        stopRequests.accept(action);
    }
}

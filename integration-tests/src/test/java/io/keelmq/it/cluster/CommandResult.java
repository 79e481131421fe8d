package io.keelmq.it.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** What a finished keelmq command left behind. */
public final class CommandResult {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int DEADLINE_SECONDS = 170;

    private final int exitCode;
    private final byte[] out;
    private final String err;

    public CommandResult(int exitCode, byte[] out, String err) {
        this.exitCode = exitCode;
        this.out = out;
        this.err = err;
    }

    /** Runs {@code keelmq ARGUMENTS} in a process of its own, with no input. */
    public static CommandResult run(String... arguments) {
        return run(Jvm.QUICK.keelmq(List.of(arguments)), new byte[0]);
    }

    /** Runs a command to its end. Its streams are files, so that none can fill up and block it. */
    public static CommandResult run(ProcessBuilder command, byte[] input) {
        try (var scratch = new Scratch()) {
            Path in = Files.write(scratch.directory().resolve("in"), input);
            Path out = scratch.directory().resolve("out");
            Path err = scratch.directory().resolve("err");
            Process process = Jvm.start(command.redirectInput(in.toFile())
                    .redirectOutput(out.toFile())
                    .redirectError(err.toFile()));
            try {
                if (!process.waitFor(DEADLINE_SECONDS, TimeUnit.SECONDS)) {
                    throw new AssertionError("the command did not end. It said:\n" + Files.readString(err));
                }
            } finally {
                process.destroyForcibly();
            }
            return new CommandResult(process.exitValue(), Files.readAllBytes(out), Files.readString(err));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError("interrupted while a command ran", e);
        }
    }

    public int exitCode() {
        return exitCode;
    }

    public byte[] outBytes() {
        return out.clone();
    }

    public String out() {
        return new String(out, UTF_8);
    }

    public String err() {
        return err;
    }

    /** Standard output as one JSON value. */
    public JsonNode json() {
        return parse(out());
    }

    /** Standard output as one JSON value a line. */
    public List<JsonNode> jsonLines() {
        return out().lines().map(CommandResult::parse).toList();
    }

    /** Fails the test unless the command exited with 0. */
    public CommandResult succeeded() {
        if (exitCode != 0) {
            throw new AssertionError("the command exited with " + exitCode + ":\n" + err + out());
        }
        return this;
    }

    private static JsonNode parse(String text) {
        try {
            return JSON.readTree(text);
        } catch (IOException e) {
            throw new AssertionError("not JSON: " + text, e);
        }
    }
}

package io.keelmq.it.kafka;

import static io.keelmq.it.cluster.ProcessCluster.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.keelmq.it.cluster.Jvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.awaitility.core.ConditionFactory;

/**
 * A program that a test runs. Its output is read only when the test asks, so a program that prints much waits for the
 * test. Its standard error goes to a file in {@code target/cluster-logs}, whose end is shown with every failure.
 */
final class Child implements AutoCloseable {
    private static final int SHOWN_CHARACTERS = 3_000;

    private final String name;
    private final Path log;
    private final Process process;
    private final BufferedReader output;

    Child(String name, List<String> command) {
        this.name = name;
        try {
            Path logs = Files.createDirectories(Path.of("target", "cluster-logs", "kafka-programs"));
            log = Files.createTempFile(logs, name + "-", ".log").toAbsolutePath();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        process = Jvm.start(new ProcessBuilder(command).redirectError(log.toFile()));
        output = process.inputReader(UTF_8);
    }

    /** Gives it these lines, and then the end of its input. */
    Child input(List<String> lines) {
        return inTime("take its input", () -> {
            try (Writer input = process.outputWriter(UTF_8)) {
                for (String line : lines) {
                    input.write(line + "\n");
                }
            }
            return this;
        });
    }

    /** Passes on each of its next lines as it comes. */
    void read(int count, Consumer<String> reader) {
        var seen = new AtomicInteger();
        inTime("print %d lines".formatted(count), () -> {
            for (; seen.get() < count; seen.incrementAndGet()) {
                String line = output.readLine();
                if (line == null) {
                    throw new IOException("its output ended after " + seen);
                }
                reader.accept(line);
            }
            return this;
        });
    }

    /** Waits for it to succeed, and returns the lines that were not yet read. */
    List<String> finish() {
        return inTime("succeed", () -> {
            List<String> rest = output.lines().toList();
            if (process.waitFor() != 0) {
                throw new IOException("it exited with " + process.exitValue() + " and printed " + rest);
            }
            return rest;
        });
    }

    /** SIGTERM; returns once it has shut down. */
    void terminate() {
        process.toHandle().destroy();
        inTime("shut down", process::waitFor);
    }

    /** Waits for an effect of the program, and fails at once if the program ends. */
    ConditionFactory awaitThat(String goal) {
        return await(goal + "; the log of " + name + " is " + log)
                .atMost(PATIENCE)
                .pollInSameThread()
                .ignoreExceptions()
                .failFast(() -> assertThat(process.isAlive())
                        .withFailMessage(() -> failedTo("keep running"))
                        .isTrue());
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private <T> T inTime(String goal, Callable<T> work) {
        var task = new FutureTask<>(work);
        Thread.ofPlatform().daemon().start(task);
        try {
            return task.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException | TimeoutException e) {
            throw new AssertionError(failedTo(goal), e instanceof ExecutionException ? e.getCause() : e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(failedTo(goal), e);
        }
    }

    private String failedTo(String goal) {
        try {
            String text = new String(Files.readAllBytes(log), UTF_8);
            return "%s did not %s. %s ends:%n%s"
                    .formatted(name, goal, log, text.substring(Math.max(0, text.length() - SHOWN_CHARACTERS)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}

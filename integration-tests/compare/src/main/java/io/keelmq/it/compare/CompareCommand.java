package io.keelmq.it.compare;

import io.keelmq.cli.terminal.Conversions;
import io.keelmq.it.compare.report.Outcome;
import io.keelmq.it.compare.report.Report;
import io.keelmq.it.compare.report.Results;
import io.keelmq.it.compare.report.Row;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "bin/benchmark compare",
        sortOptions = false,
        description = "Run KeelMQ, Kafka and RocketMQ under one load generator. Results join those already in --out.")
public final class CompareCommand implements Callable<Integer> {
    @Mixin
    private final Plan plan = new Plan();

    @Option(names = "--redraw", description = "Run nothing; write the table and charts again from results.json.")
    private boolean redraw;

    @Option(names = "--help", usageHelp = true, description = "Show this.")
    boolean help;

    private volatile boolean stopping;

    public static void main(String[] arguments) {
        System.exit(Conversions.register(new CommandLine(new CompareCommand()))
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExecutionExceptionHandler((failure, command, _) -> {
                    command.getErr().println("compare: " + failure);
                    return 1;
                })
                .execute(arguments));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        plan.validate();
        Results results = redraw ? Report.read(plan.out) : run();
        Report.write(plan.out, results);
        System.out.println("\n" + Report.table(results));
        System.out.println("The results, the charts and the logs are in " + plan.out);
        return 0;
    }

    private Results run() throws IOException, InterruptedException {
        Machine.requireOnlyLoopback();
        Results results = Report.isIn(plan.out) ? Report.read(plan.out) : Results.empty(Machine.describe());
        Path data = Files.createTempDirectory(Files.createDirectories(plan.out), "data-");
        Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(data)));
        if (results.limits() == null || plan.isWhole()) {
            results = results.with(Machine.measureLimits(data));
        }
        Comparison comparison = new Comparison(plan, data);
        for (Row row : Row.values()) {
            if (plan.includes(row)) {
                List<Outcome> outcomes = comparison.measure(row);
                if (stopping) {
                    throw new InterruptedException("stopped; the row " + row + " is not recorded");
                }
                results = results.with(outcomes);
                Report.write(plan.out, results);
            }
        }
        comparison.finish();
        return results;
    }

    private void cleanUp(Path data) {
        stopping = true;
        for (ProcessHandle child : ProcessHandle.current().children().toList()) {
            child.destroyForcibly();
            child.onExit().join();
        }
        try {
            Machine.delete(data);
        } catch (IOException | InterruptedException e) {
            System.err.println("compare: could not delete " + data + ": " + e);
        }
    }
}

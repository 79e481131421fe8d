package io.keelmq.it.compare.report;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** The results as Markdown. */
final class Tables {
    private final Results results;
    private final StringBuilder text = new StringBuilder();

    private Tables(Results results) {
        this.results = results;
    }

    /** The figures against their targets, and whatever qualifies them. */
    static String summary(Results results) {
        Tables tables = new Tables(results);
        tables.addGoals();
        tables.addShares();
        tables.addCaveats();
        tables.addMachine();
        return tables.text.toString();
    }

    /** How each figure came about. */
    static String details(Results results) {
        Tables tables = new Tables(results);
        tables.addHead("load", "system", "set-up, s", "warm-up, s", Figure.CPU.unit(), "idle systems, % of a core");
        results.outcomes().stream()
                .filter(outcome -> outcome.failure() == null
                        && outcome.system() != Contender.BARE
                        && outcome.row() != Row.RESTART
                        && outcome.row() != Row.KIDLE)
                .forEach(tables::addDetails);
        return tables.text.toString();
    }

    private void addGoals() {
        text.append("The median of the runs, with the least and the most. Messages are 1 KiB unless said.")
                .append(" A ratio is KeelMQ's figure over the better peer's.\n\n");
        addHead("load", "figure", "KeelMQ", "Kafka", "RocketMQ", "ratio", "target", "met");
        for (Goal goal : Goal.ALL) {
            if (results.has(goal.row())) {
                addGoal(goal);
            }
        }
        text.append("\nKeelMQ's broker has a heap of 512 MiB, or 1 GiB at 1,000,000 queues, and the peers' 3 GiB.\n");
    }

    private void addShares() {
        text.append("\nEach rate as a share of the bare pipeline's in the same row, in bytes of payload.\n\n");
        addHead("load", "bare pipeline, thousand KiB/s", "KeelMQ", "Kafka", "RocketMQ");
        for (Row row : Row.values()) {
            results.spread(row, Contender.BARE, Figure.RATE).ifPresent(bare -> {
                List<String> cells =
                        new ArrayList<>(List.of(row.title(), describe(bare.times(row.messageBytes() / 1024.0))));
                for (Contender system : Contender.BROKERS) {
                    cells.add(results.shareOfBare(row, system)
                            .map(Tables::percent)
                            .orElse(""));
                }
                addLine(cells);
            });
        }
    }

    private void addGoal(Goal goal) {
        List<String> cells =
                new ArrayList<>(List.of(goal.row().title(), goal.figure().unit()));
        for (Contender system : Contender.BROKERS) {
            cells.add(results.spread(goal.row(), system, goal.figure())
                    .map(Tables::describe)
                    .orElse(results.failed(goal.row(), system) ? "failed" : ""));
        }
        cells.add(goal.ratio(results).map(Tables::multiple).orElse(""));
        boolean failed = results.failed(goal.row(), Contender.KEELMQ);
        if (goal.hasTarget()) {
            cells.add((goal.figure().moreIsBetter() ? "≥ " : "≤ ")
                    + multiple(goal.target())
                    + goal.baseAtSixteen()
                            .map(base -> " of " + base.title() + "'s at 16")
                            .orElse("")
                    + (Double.isNaN(goal.shareOfBare()) ? "" : ", or " + percent(goal.shareOfBare()) + " of bare"));
            cells.add(goal.isMet(results).map(met -> met ? "yes" : "**no**").orElse(failed ? "**no**" : ""));
        } else if (goal.isAbsolute()) {
            cells.addAll(List.of("works", failed ? "**no**" : "yes"));
        } else {
            cells.addAll(List.of("", ""));
        }
        addLine(cells);
    }

    private void addCaveats() {
        text.append('\n');
        for (Row row : Row.values()) {
            List<Outcome> outcomes = results.outcomes().stream()
                    .filter(outcome -> outcome.row() == row)
                    .toList();
            List<String> caveats = new ArrayList<>();
            for (Outcome outcome : outcomes) {
                if (outcome.failure() != null) {
                    caveats.add(outcome.system().title() + " failed: " + outcome.failure());
                }
            }
            if (outcomes.stream().map(Outcome::invocation).distinct().count() > 1) {
                caveats.add("The systems did not run in turn");
            }
            List<String> departures = outcomes.stream()
                    .flatMap(outcome -> outcome.departures().stream())
                    .distinct()
                    .toList();
            if (!departures.isEmpty()) {
                caveats.add("Not the standard method: " + String.join(", ", departures));
            }
            caveats.forEach(caveat -> text.append("- %s. %s.\n".formatted(row.title(), caveat)));
        }
    }

    private void addMachine() {
        text.append("\nThe machine: ").append(results.machine()).append(".\n");
        Results.Limits limits = results.limits();
        if (limits != null) {
            text.append("Its disk writes %s MiB/s with fsync, and syncs 4 KiB in %s µs.\n"
                    .formatted(Figure.format(limits.diskMebibytesPerSecond()), Figure.format(limits.fsyncMicros())));
            text.append("Its loopback carries %s MiB/s, and echoes 1 KiB in %s µs.\n"
                    .formatted(
                            Figure.format(limits.loopbackMebibytesPerSecond()),
                            Figure.format(limits.roundTripMicros())));
        }
    }

    private void addDetails(Outcome outcome) {
        addLine(List.of(
                outcome.row().title(),
                outcome.system().title(),
                String.format(Locale.ROOT, "%.1f", outcome.setUpSeconds()),
                Math.round(outcome.warmUp().stream().mapToDouble(Run::seconds).sum())
                        + (outcome.settled() ? "" : ", not settled"),
                describe(Spread.of(outcome.runs().stream().mapToDouble(Figure.CPU::of))),
                Long.toString(Math.round(Spread.of(outcome.runs().stream().mapToDouble(Run::othersPercent))
                        .median()))));
    }

    private void addHead(String... names) {
        addLine(List.of(names));
        addLine(Collections.nCopies(names.length, "---"));
    }

    private void addLine(List<String> cells) {
        text.append(cells.stream().collect(joining(" | ", "| ", " |\n")));
    }

    private static String describe(Spread spread) {
        return "%s (%s–%s)"
                .formatted(Stream.of(spread.median(), spread.least(), spread.most())
                        .map(Figure::format)
                        .toArray());
    }

    private static String percent(double share) {
        return Math.round(100 * share) + "%";
    }

    private static String multiple(double ratio) {
        return String.format(Locale.ROOT, "%.2f", ratio);
    }
}

package io.keelmq.it.compare.report;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A line of the table: a figure of a row, and what KeelMQ's median should be as a multiple of the better peer's.
 * In a row without peers the target is for the median itself.
 *
 * @param target NaN if there is none
 */
record Goal(Row row, Figure figure, double target) {
    static final List<Goal> ALL = List.of(
            new Goal(Row.Q16, Figure.RATE, 1.5),
            new Goal(Row.Q16, Figure.CPU, 0.5),
            new Goal(Row.SMALL, Figure.RATE, 1.5),
            new Goal(Row.Q1000, Figure.RATE, Double.NaN),
            new Goal(Row.Q10000, Figure.RATE, 3),
            new Goal(Row.Q100000, Figure.RATE, 0.6),
            new Goal(Row.DISK, Figure.RATE, 3),
            new Goal(Row.PAIR, Figure.RATE, 2),
            new Goal(Row.LATENCY, Figure.P50, Double.NaN),
            new Goal(Row.LATENCY, Figure.P99, 1.0 / 3),
            new Goal(Row.RESTART, Figure.SECONDS, 0.25),
            new Goal(Row.K16, Figure.RATE, 1),
            new Goal(Row.K16, Figure.CPU, 1),
            new Goal(Row.K10000, Figure.RATE, 2),
            new Goal(Row.K100000, Figure.RATE, Double.NaN),
            new Goal(Row.KIDLE, Figure.CORE, 5),
            new Goal(Row.KLATENCY, Figure.P50, Double.NaN),
            new Goal(Row.KLATENCY, Figure.P99, 0.5));

    boolean hasTarget() {
        return !Double.isNaN(target);
    }

    /** This one is against KeelMQ's own rate at 16 queues. */
    boolean isAgainstItself() {
        return row == Row.Q100000;
    }

    boolean isAbsolute() {
        return row.systems().size() == 1;
    }

    /** What is held against the target. */
    Optional<Double> achieved(Results results) {
        return isAbsolute() ? results.spread(row, Contender.KEELMQ, figure).map(Spread::median) : ratio(results);
    }

    /** Empty until every system that it compares has run, since a peer that is missing may be the better one. */
    Optional<Double> ratio(Results results) {
        Optional<Double> base = isAgainstItself()
                ? results.spread(Row.Q16, Contender.KEELMQ, figure).map(Spread::median)
                : peer(results);
        return base.flatMap(
                value -> results.spread(row, Contender.KEELMQ, figure).map(own -> own.median() / value));
    }

    boolean isMetBy(double achieved) {
        return figure.moreIsBetter() ? achieved >= target : achieved <= target;
    }

    private Optional<Double> peer(Results results) {
        List<Contender> peers = row.systems().stream()
                .filter(system -> system != Contender.KEELMQ)
                .toList();
        if (peers.stream().anyMatch(peer -> results.find(row, peer).isEmpty())) {
            return Optional.empty();
        }
        Stream<Double> medians = peers.stream()
                .flatMap(peer -> results.spread(row, peer, figure).stream())
                .map(Spread::median);
        return figure.moreIsBetter() ? medians.max(Comparator.naturalOrder()) : medians.min(Comparator.naturalOrder());
    }
}

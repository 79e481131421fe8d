package io.keelmq.it.compare.report;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A line of the table: a figure of a row, and what KeelMQ's median should be as a multiple of the better peer's.
 * In a row without peers the target is for the median itself, unless it is against a rate at 16 queues.
 *
 * @param target NaN if there is none
 * @param shareOfBare a share of the bare pipeline that meets the goal as well; NaN if there is none
 */
record Goal(Row row, Figure figure, double target, double shareOfBare) {
    static final List<Goal> ALL = List.of(
            new Goal(Row.Q16, Figure.RATE, 1.8, 0.85),
            new Goal(Row.Q16, Figure.CPU, 0.6),
            new Goal(Row.SMALL, Figure.RATE, 2),
            new Goal(Row.Q1000, Figure.RATE, Double.NaN),
            new Goal(Row.Q10000, Figure.RATE, 4),
            new Goal(Row.Q100000, Figure.RATE, 0.6),
            new Goal(Row.Q1000000, Figure.RATE, 1),
            new Goal(Row.DISK, Figure.RATE, 1.5),
            new Goal(Row.LATENCY, Figure.P50, Double.NaN),
            new Goal(Row.LATENCY, Figure.P99, 0.5),
            new Goal(Row.RESTART, Figure.SECONDS, 0.25),
            new Goal(Row.K16, Figure.RATE, 1),
            new Goal(Row.K16, Figure.CPU, 1),
            new Goal(Row.K10000, Figure.RATE, 2),
            new Goal(Row.K100000, Figure.RATE, Double.NaN),
            new Goal(Row.KIDLE, Figure.CORE, 5),
            new Goal(Row.KLATENCY, Figure.P50, Double.NaN),
            new Goal(Row.KLATENCY, Figure.P99, 0.5));

    Goal(Row row, Figure figure, double target) {
        this(row, figure, target, Double.NaN);
    }

    boolean hasTarget() {
        return !Double.isNaN(target);
    }

    /** The system whose figure at 16 queues stands in for the better peer's, where the peers cannot keep up. */
    Optional<Contender> baseAtSixteen() {
        return switch (row) {
            case Q100000 -> Optional.of(Contender.KEELMQ);
            case Q1000000 -> Optional.of(Contender.KAFKA);
            default -> Optional.empty();
        };
    }

    boolean isAbsolute() {
        return row.brokers().size() == 1 && baseAtSixteen().isEmpty();
    }

    /** Empty while a figure that it needs is missing. */
    Optional<Boolean> isMet(Results results) {
        if (results.shareOfBare(row, Contender.KEELMQ)
                .filter(share -> share >= shareOfBare)
                .isPresent()) {
            return Optional.of(true);
        }
        Optional<Double> achieved =
                isAbsolute() ? results.spread(row, Contender.KEELMQ, figure).map(Spread::median) : ratio(results);
        return achieved.map(value -> figure.moreIsBetter() ? value >= target : value <= target);
    }

    /** Empty until every system that it compares has run, since a peer that is missing may be the better one. */
    Optional<Double> ratio(Results results) {
        Optional<Double> base = baseAtSixteen().isPresent()
                ? results.spread(Row.Q16, baseAtSixteen().get(), figure).map(Spread::median)
                : peer(results);
        return base.flatMap(
                value -> results.spread(row, Contender.KEELMQ, figure).map(own -> own.median() / value));
    }

    private Optional<Double> peer(Results results) {
        List<Contender> peers = row.brokers().stream()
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

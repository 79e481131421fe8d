package io.keelmq.it.compare.report;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All that was measured, in the shape of {@code results.json}. */
public record Results(String machine, @Nullable Limits limits, List<Outcome> outcomes) {
    /** What one thread gets from the disk, and two from loopback. */
    public record Limits(
            double diskMebibytesPerSecond,
            double fsyncMicros,
            double loopbackMebibytesPerSecond,
            double roundTripMicros) {}

    public static Results empty(String machine) {
        return new Results(machine, null, List.of());
    }

    public Results with(Limits measured) {
        return new Results(machine, measured, outcomes);
    }

    /** Each replaces what its system did in its row before. */
    public Results with(List<Outcome> newer) {
        List<Outcome> all = new ArrayList<>(outcomes);
        for (Outcome outcome : newer) {
            find(outcome.row(), outcome.system()).ifPresent(all::remove);
            all.add(outcome);
        }
        all.sort(Comparator.comparing(Outcome::row).thenComparing(Outcome::system));
        return new Results(machine, limits, List.copyOf(all));
    }

    Optional<Outcome> find(Row row, Contender system) {
        return outcomes.stream()
                .filter(outcome -> outcome.row() == row && outcome.system() == system)
                .findFirst();
    }

    boolean has(Row row) {
        return outcomes.stream().anyMatch(outcome -> outcome.row() == row);
    }

    boolean failed(Row row, Contender system) {
        return find(row, system).map(Outcome::failure).isPresent();
    }

    /** A system's rate over the bare pipeline's in the same row, both in bytes of payload. */
    Optional<Double> shareOfBare(Row row, Contender system) {
        return spread(row, Contender.BARE, Figure.RATE)
                .flatMap(bare -> spread(row, system, Figure.RATE).map(own -> own.median() / bare.median()));
    }

    /** Empty if the system failed the row or has not run it. */
    Optional<Spread> spread(Row row, Contender system, Figure figure) {
        return find(row, system)
                .filter(outcome -> outcome.failure() == null)
                .map(outcome -> Spread.of(outcome.runs().stream().mapToDouble(figure::of)));
    }
}

package io.keelmq.it.compare.report;

import java.util.stream.DoubleStream;

/** One figure over several runs. */
record Spread(double least, double median, double most) {
    static Spread of(DoubleStream values) {
        double[] sorted = values.sorted().toArray();
        int last = sorted.length - 1;
        return new Spread(sorted[0], (sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[last]);
    }

    Spread times(double factor) {
        return new Spread(factor * least, factor * median, factor * most);
    }
}

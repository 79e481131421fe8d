package io.keelmq.it.compare.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** What is read from a run. */
enum Figure {
    RATE("thousand msg/s"),
    CPU("broker CPU, µs a message"),
    CORE("broker CPU, % of a core"),
    P50("end-to-end p50, ms"),
    P99("end-to-end p99, ms"),
    SECONDS("seconds");

    private final String unit;

    Figure(String unit) {
        this.unit = unit;
    }

    /** To three significant digits, which is more than runs agree on. */
    static String format(double value) {
        BigDecimal rounded = new BigDecimal(value, new MathContext(3));
        return String.format(Locale.ROOT, "%,." + Math.max(0, rounded.scale()) + "f", rounded);
    }

    String unit() {
        return unit;
    }

    boolean moreIsBetter() {
        return this == RATE;
    }

    double of(Run run) {
        return switch (this) {
            case RATE -> run.messagesPerSecond() / 1e3;
            case CPU -> run.serverMicrosPerMessage();
            case CORE -> run.serverPercent();
            case P50 -> run.p50Micros() / 1e3;
            case P99 -> run.p99Micros() / 1e3;
            case SECONDS -> run.seconds();
        };
    }
}

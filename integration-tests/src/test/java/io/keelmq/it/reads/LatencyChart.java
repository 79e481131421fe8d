package io.keelmq.it.reads;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Draws each case's p99 per second as SVG, on a logarithmic scale. */
final class LatencyChart {
    private static final List<String> COLOURS = List.of("#555555", "#0072b2", "#009e73", "#d55e00", "#cc79a7");
    private static final int LEFT = 64;
    private static final int RIGHT = 740;
    private static final int TOP = 44;
    private static final int BOTTOM = 300;

    private final StringBuilder svg = new StringBuilder();
    private final int seconds;
    private final int lowestPower;
    private final int highestPower;

    private LatencyChart(Map<String, List<Double>> series) {
        var all = series.values().stream().flatMap(List::stream).mapToDouble(LatencyChart::power);
        var range = all.summaryStatistics();
        seconds = series.values().stream().mapToInt(List::size).max().orElseThrow();
        lowestPower = (int) Math.floor(range.getMin());
        highestPower = Math.max(lowestPower + 1, (int) Math.ceil(range.getMax()));
    }

    /** Each series holds one value in milliseconds for each second. */
    static String draw(Map<String, List<Double>> series) {
        LatencyChart chart = new LatencyChart(series);
        int height = BOTTOM + 56 + 20 * series.size();
        chart.add(
                "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 760 %d' font-family='sans-serif'"
                        + " font-size='13'>",
                height);
        chart.add("<rect width='760' height='%d' fill='white'/>", height);
        chart.add(
                "<text x='%d' y='24' font-size='16'>Live traffic: p99 from send to receipt, each second</text>", LEFT);
        chart.drawAxes();
        int index = 0;
        for (var line : series.entrySet()) {
            chart.drawLine(index++, line.getKey(), line.getValue());
        }
        return chart.svg.append("</svg>\n").toString();
    }

    private void drawAxes() {
        for (int power = lowestPower; power <= highestPower; power++) {
            for (int step : power == highestPower ? List.of(1) : List.of(1, 2, 5)) {
                double millis = step * Math.pow(10, power);
                add("<path d='M%d %.1fH%d' stroke='#dddddd'/>", LEFT, y(millis), RIGHT);
                String label = String.format(Locale.ROOT, "%." + Math.max(0, -power) + "f", millis);
                add("<text x='%d' y='%.1f' text-anchor='end'>%s ms</text>", LEFT - 6, y(millis) + 4, label);
            }
        }
        for (int second = 0; second <= seconds; second += Math.max(1, seconds / 10)) {
            add("<text x='%.1f' y='%d' text-anchor='middle'>%d s</text>", x(second), BOTTOM + 20, second);
        }
    }

    private void drawLine(int index, String name, List<Double> millis) {
        String colour = COLOURS.get(index % COLOURS.size());
        StringBuilder points = new StringBuilder();
        for (int i = 0; i < millis.size(); i++) {
            points.append(String.format(Locale.ROOT, "%.1f,%.1f ", x(i + 1), y(millis.get(i))));
        }
        add(
                "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>",
                points.toString().strip(), colour);
        int y = BOTTOM + 50 + 20 * index;
        add("<path d='M%d %dh24' stroke='%s' stroke-width='3'/>", LEFT, y - 4, colour);
        add("<text x='%d' y='%d'>%s</text>", LEFT + 32, y, name);
    }

    private double x(int second) {
        return LEFT + (double) (RIGHT - LEFT) * second / seconds;
    }

    private double y(double millis) {
        return BOTTOM - (BOTTOM - TOP) * (power(millis) - lowestPower) / (highestPower - lowestPower);
    }

    private static double power(double millis) {
        return Math.log10(Math.max(millis, 0.01));
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private void add(String format, Object... values) {
        svg.append(String.format(Locale.ROOT, format, values)).append('\n');
    }
}

package io.keelmq.it.compare.report;

import io.keelmq.it.chart.LineChart;
import io.keelmq.it.chart.LineChart.Axis;
import io.keelmq.it.chart.LineChart.Line;
import io.keelmq.it.chart.LineChart.Point;
import io.keelmq.it.chart.LineChart.Tick;
import io.keelmq.it.chart.Svg;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** The results as SVG. Every scale of a figure starts at zero. */
final class Charts {
    private static final List<Row> BY_QUEUES = List.of(Row.Q16, Row.Q1000, Row.Q10000, Row.Q100000, Row.Q1000000);
    private static final int MAX_TICKS = 6;
    private static final int PANEL_HEIGHT = 96;
    private static final int BAR_LEFT = 80;
    private static final int BAR_WIDTH = 220;

    private Charts() {}

    static String rateByQueues(Results results) {
        List<Line> lines =
                Contender.BROKERS.stream().map(system -> rates(results, system)).toList();
        double most = lines.stream()
                .flatMap(line -> line.points().stream())
                .mapToDouble(Point::y)
                .reduce(1, Math::max);
        List<Tick> queues = BY_QUEUES.stream()
                .map(row -> new Tick(row.queues(), String.format(Locale.ROOT, "%,d", row.queues())))
                .toList();
        return new LineChart(
                        "Thousands of 1 KiB messages a second, sent and read, by the number of queues",
                        new Axis(true, queues),
                        upTo(most))
                .draw(lines);
    }

    /** A panel for each line of the table. */
    static String bars(Results results) {
        List<Goal> goals =
                Goal.ALL.stream().filter(goal -> results.has(goal.row())).toList();
        Svg svg = new Svg(
                48 + PANEL_HEIGHT * Math.ceilDiv(goals.size(), 2), "The median run, and the least and the most");
        for (int i = 0; i < goals.size(); i++) {
            drawPanel(svg, results, goals.get(i), 16 + i % 2 * Svg.WIDTH / 2, 56 + i / 2 * PANEL_HEIGHT);
        }
        return svg.finish();
    }

    private static Line rates(Results results, Contender system) {
        List<Point> points = new ArrayList<>();
        StringBuilder name = new StringBuilder(system.title());
        for (Row row : BY_QUEUES) {
            results.spread(row, system, Figure.RATE)
                    .ifPresent(rate -> points.add(new Point(row.queues(), rate.median())));
            if (results.failed(row, system)) {
                name.append(", failed at ").append(row.title());
            }
        }
        return new Line(name.toString(), colour(system), points);
    }

    private static Axis upTo(double most) {
        double power = Math.pow(10, Math.max(0, Math.floor(Math.log10(most / MAX_TICKS))));
        double step = DoubleStream.of(power, 2 * power, 5 * power)
                .filter(candidate -> candidate * MAX_TICKS >= most)
                .findFirst()
                .orElse(10 * power);
        return new Axis(
                false,
                IntStream.rangeClosed(0, (int) Math.ceil(most / step))
                        .mapToObj(i -> new Tick(i * step, String.format(Locale.ROOT, "%,.0f", i * step)))
                        .toList());
    }

    private static void drawPanel(Svg svg, Results results, Goal goal, int left, int top) {
        svg.add(
                "<text x='%d' y='%d' font-weight='bold'>%s</text>",
                left, top, goal.row().title().replace("`", ""));
        svg.add(
                "<text x='%d' y='%d' font-size='11' fill='#555555'>%s; %s is better</text>",
                left, top + 14, goal.figure().unit(), goal.figure().moreIsBetter() ? "more" : "less");
        double most = Contender.BROKERS.stream()
                .flatMap(system -> results.spread(goal.row(), system, goal.figure()).stream())
                .mapToDouble(Spread::most)
                .reduce(Double.MIN_NORMAL, Math::max);
        int y = top + 20;
        for (Contender system : goal.row().brokers()) {
            svg.add("<text x='%d' y='%d'>%s</text>", left, y + 12, system.title());
            Optional<Spread> spread = results.spread(goal.row(), system, goal.figure());
            if (spread.isPresent()) {
                drawBar(svg, spread.get(), BAR_WIDTH / most, colour(system), left + BAR_LEFT, y);
            } else if (results.failed(goal.row(), system)) {
                svg.add("<text x='%d' y='%d'>failed</text>", left + BAR_LEFT, y + 12);
            }
            y += 17;
        }
    }

    private static void drawBar(Svg svg, Spread spread, double scale, String colour, int x, int y) {
        double end = x + scale * spread.most();
        svg.add("<rect x='%d' y='%d' width='%.1f' height='14' fill='%s'/>", x, y, scale * spread.median(), colour);
        svg.add("<path d='M%.1f %dH%.1f' stroke='black'/>", x + scale * spread.least(), y + 7, end);
        svg.add("<text x='%.1f' y='%d'>%s</text>", end + 6, y + 12, Figure.format(spread.median()));
    }

    private static String colour(Contender system) {
        return switch (system) {
            case KEELMQ -> Svg.COLOURS.get(1);
            case KAFKA -> Svg.COLOURS.get(2);
            case ROCKETMQ -> Svg.COLOURS.get(3);
            case BARE -> Svg.COLOURS.get(0);
        };
    }
}

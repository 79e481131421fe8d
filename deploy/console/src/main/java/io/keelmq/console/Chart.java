package io.keelmq.console;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** The lines of one chart, as the JSON that {@code console.js} gives to uPlot. */
final class Chart<T> {
    final String id;
    final String title;

    private final List<T> points;
    private final ObjectNode json = JsonNodeFactory.instance.objectNode();

    /** The unit is {@code bytes}, {@code ms} or {@code count}. */
    Chart(String id, String title, String unit, List<T> points, Function<T, Instant> time) {
        this.id = id;
        this.title = title;
        this.points = points;
        ArrayNode seconds = json.put("unit", unit).withArrayProperty("data").addArray();
        points.forEach(point -> seconds.add(time.apply(point).getEpochSecond()));
    }

    /** A NaN leaves a gap. */
    Chart<T> line(String label, ToDoubleFunction<T> value) {
        json.withArrayProperty("labels").add(label);
        ArrayNode values = json.withArrayProperty("data").addArray();
        points.stream()
                .mapToDouble(value)
                .forEach(y -> values.add(Double.isNaN(y) ? null : (Double) (Math.rint(y * 100) / 100)));
        return this;
    }

    boolean isEmpty() {
        return points.size() < 2;
    }

    String json() {
        return json.toString();
    }
}

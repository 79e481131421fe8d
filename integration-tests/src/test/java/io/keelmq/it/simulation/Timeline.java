package io.keelmq.it.simulation;

import java.util.List;
import java.util.PriorityQueue;
import java.util.SplittableRandom;

/** Simulated time and chance. Everything that happens follows from the seed. */
final class Timeline {
    private static final boolean TRACE = Boolean.getBoolean("simulation.trace");

    private record Event(long time, long order, Runnable action) implements Comparable<Event> {
        @Override
        public int compareTo(Event other) {
            return time != other.time ? Long.compare(time, other.time) : Long.compare(order, other.order);
        }
    }

    private final PriorityQueue<Event> events = new PriorityQueue<>();
    private final SplittableRandom random;
    private long now;
    private long nextId = 1;

    Timeline(long seed) {
        random = new SplittableRandom(seed);
    }

    long now() {
        return now;
    }

    long nextId() {
        return nextId++;
    }

    void after(long millis, Runnable action) {
        events.add(new Event(now + millis, nextId(), action));
    }

    void step() {
        Event event = events.remove();
        now = event.time();
        event.action().run();
    }

    boolean chance(double probability) {
        return random.nextDouble() < probability;
    }

    int between(int least, int most) {
        return random.nextInt(least, most + 1);
    }

    /** Mostly short, and now and then as long as {@code most}. */
    int delay(int most) {
        return (int) (most * Math.pow(random.nextDouble(), 3));
    }

    <T> T oneOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    void trace(Object who, String what, Object detail) {
        if (TRACE) {
            System.out.println(
                    now + " " + who + " " + what + " " + detail.toString().replaceAll("\\s+", " "));
        }
    }
}

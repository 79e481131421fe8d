package io.keelmq.it.compare;

import io.keelmq.it.compare.report.Run;
import java.time.Duration;
import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * When a warm-up is over. It is made of runs like those that count.
 *
 * <p>The first run may go to making files and joining the group, so it counts for no more than {@link #FIRST_RUN_SECONDS}.
 */
record WarmUp(Duration floor, Duration cap) {
    static final WarmUp LONG = new WarmUp(Duration.ofSeconds(30), Duration.ofSeconds(60));
    static final WarmUp SHORT = new WarmUp(Duration.ofSeconds(10), Duration.ofSeconds(30));
    /** One run, for the bare pipeline to fill its file. */
    static final WarmUp ONCE = new WarmUp(Duration.ofSeconds(1), Duration.ofSeconds(1));

    private static final double FIRST_RUN_SECONDS = 5;
    private static final double NOTABLE_GAIN = 1.04;

    boolean isOver(List<Run> runs) {
        double seconds = runs.isEmpty() ? 0 : Math.min(runs.getFirst().seconds(), FIRST_RUN_SECONDS);
        seconds += runs.stream().skip(1).mapToDouble(Run::seconds).sum();
        return seconds >= cap.toSeconds() || (seconds >= floor.toSeconds() && hasSettled(runs));
    }

    /** Whether the last run was neither notably faster than all before it, nor notably cheaper. */
    static boolean hasSettled(List<Run> runs) {
        return runs.size() > 1
                && !gains(runs, Run::messagesPerSecond)
                && !gains(runs, run -> run.messages() / (run.serverCpuSeconds() + run.clientCpuSeconds()));
    }

    private static boolean gains(List<Run> runs, ToDoubleFunction<Run> score) {
        double last = score.applyAsDouble(runs.getLast());
        return runs.stream().limit(runs.size() - 1).mapToDouble(score).allMatch(other -> last > NOTABLE_GAIN * other);
    }
}

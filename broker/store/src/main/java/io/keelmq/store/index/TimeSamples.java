package io.keelmq.store.index;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The append time of one entry in every 256 KiB, and in every second, of the log that is not sealed yet. */
final class TimeSamples {
    private static final long SPACING_BYTES = 256 * 1024;
    private static final long SPACING_MILLIS = 1000;

    record Sample(long time, long position) {}

    private final List<Sample> samples = new ArrayList<>();
    private long nextPosition;
    private long nextTime;

    /** Log thread. */
    void observe(long position, long time) {
        if (position >= nextPosition || time >= nextTime) {
            nextTime = time + SPACING_MILLIS;
            nextPosition = position + SPACING_BYTES;
            synchronized (this) {
                samples.add(new Sample(time, position));
            }
        }
    }

    /** Log thread: makes the next entry a sample, so that every file starts with one. */
    void restart() {
        nextPosition = 0;
    }

    /** The last sample that passes a test which holds up to some sample and no further. */
    synchronized @Nullable Sample lastWhere(Predicate<Sample> test) {
        int low = 0;
        int high = samples.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (test.test(samples.get(middle))) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low == 0 ? null : samples.get(low - 1);
    }

    /** Log thread, which alone changes the list. */
    int size() {
        return samples.size();
    }

    synchronized List<Sample> copy() {
        return List.copyOf(samples);
    }

    synchronized void dropBefore(long position) {
        samples.removeIf(sample -> sample.position < position);
    }
}

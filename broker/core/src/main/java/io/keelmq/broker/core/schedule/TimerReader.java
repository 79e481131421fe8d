package io.keelmq.broker.core.schedule;

import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.store.StoreReader;
import io.keelmq.store.log.Lease;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads timers' records from the log, neighbours together. It may wait for the disk. Any thread. */
record TimerReader(StoreReader store) {
    private static final int MAX_GAP_BYTES = 4 << 10;
    private static final int MAX_READ_BYTES = 256 << 10;

    /** The first timers of a list whose records come to so many bytes, and at least one. */
    static List<Timer> upTo(long bytes, List<Timer> timers) {
        int count = 0;
        for (long sum = 0;
                count < timers.size() && (count == 0 || sum + timers.get(count).length() <= bytes); ) {
            sum += timers.get(count++).length();
        }
        return timers.subList(0, count);
    }

    /**
     * The result lacks those that a hole in the log has taken.
     *
     * @throws IOException if one is damaged, which the store then has mended
     */
    Map<Timer, TimerRecord> read(List<Timer> timers) throws IOException {
        List<Timer> sorted = new ArrayList<>(timers);
        sorted.sort(Comparator.comparingLong(Timer::position));
        Map<Timer, TimerRecord> records = new HashMap<>();
        for (int first = 0, end; first < sorted.size(); first = end) {
            long from = sorted.get(first).position();
            long limit = Math.min(from + MAX_READ_BYTES, store.segmentEnd(from));
            long to = endOf(sorted.get(first));
            for (end = first + 1;
                    end < sorted.size()
                            && sorted.get(end).position() <= to + MAX_GAP_BYTES
                            && endOf(sorted.get(end)) <= limit;
                    end++) {
                to = endOf(sorted.get(end));
            }
            ByteBuffer range = read(from, (int) (to - from));
            for (Timer timer : sorted.subList(first, end)) {
                ByteBuffer bytes = ByteBuffer.allocate(timer.length())
                        .put(0, range, (int) (timer.position() - from), timer.length());
                TimerRecord record = TimerRecord.readIntact(bytes);
                if (record == null) {
                    store.verifyCold(timer.position());
                    // It may have been mended just before that check.
                    record = TimerRecord.readIntact(read(timer.position(), timer.length()));
                }
                if (record != null) {
                    records.put(timer, record);
                }
            }
        }
        return records;
    }

    private ByteBuffer read(long position, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length);
        try (Lease lease = store.lease(position, length)) {
            if (lease == null) {
                store.readCold(position, bytes);
            } else {
                bytes.put(lease.bytes());
            }
        }
        return bytes.clear();
    }

    private static long endOf(Timer timer) {
        return timer.position() + timer.length();
    }
}

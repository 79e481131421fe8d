package io.keelmq.broker.core.timer;

import io.keelmq.proto.batch.RecordIterator;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.LongPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The timers that are pending after some position of the log, and how those with an id have ended. Every pending timer has
 * a record in the retained log, and all that befell it follows that, so reading the log from its start builds the index
 * again. One thread owns it, apart from the methods that say otherwise.
 *
 * <pre>
 * section               key                value
 * by time               time, position     topic, length, prepared
 * by topic and time     time, position     the same
 * by position           position, time     the same
 * by topic and id       the id's hash      the position, or negated: when and how it ended
 * </pre>
 *
 * Prepared messages have the first two sections to themselves.
 */
public final class TimerIndex implements AutoCloseable {
    /** How long an id remembers how its message ended. */
    public static final Duration MEMORY = Duration.ofDays(7);

    private static final long BY_TIME = 0;
    private static final long BY_TOPIC = 2L << 32;
    private static final long BY_POSITION = 4L << 32;
    private static final long BY_ID = 5L << 32;
    private static final long PREPARED = 1L << 32;

    /** What an id stands for. */
    public sealed interface Standing {}

    public record Pending(Timer timer) implements Standing {}

    public record Ended(boolean delivered, long millis) implements Standing {}

    private final SortedTable table;

    /** By the start of a segment, the bytes of the pending timers' records in it. */
    private final NavigableMap<Long, Long> liveBytes = new TreeMap<>();

    /** By a section of timers by topic, how many it has. */
    private final Map<Long, Long> counts = new HashMap<>();

    private final long[] totals = new long[2];

    /** No scheduled timer is before the first, and no prepared one before the second. Searches skip removed rows by them. */
    private final long[] floorMillis = new long[2];

    /** Nor is one at that very time before this position, which matters when a great many are due in one instant. */
    private final long[] floorPosition = new long[2];

    private long position;
    private int epoch;
    private long added;

    /** An empty index of a log that starts at this position. */
    public TimerIndex(Path directory, long logStart) {
        table = new SortedTable(directory);
        position = logStart;
    }

    /** The index as it was last sealed. */
    public static TimerIndex open(Path directory) throws IOException {
        TimerIndex index = new TimerIndex(directory, 0);
        try {
            index.restore(index.table.load());
            return index;
        } catch (IOException e) {
            index.close();
            throw e;
        }
    }

    /** The end of what it has read. */
    public long position() {
        return position;
    }

    /** That of the entry before {@link #position}, or 0. The two name one history. */
    public int epoch() {
        return epoch;
    }

    /** All before this position has been applied, or has nothing to apply. */
    public void advance(long end, int lastEpoch) {
        position = end;
        epoch = lastEpoch;
    }

    /** Applies the records of an entry, the first of which lies at {@code recordsPosition}. */
    public void apply(ByteBuffer records, long recordsPosition, long segmentStart) {
        for (RecordIterator record = new RecordIterator(records); record.next(); ) {
            if (record.type() == TimerRecord.TYPE) {
                add(TimerRecord.read(record.payload()), recordsPosition + record.at(), record.length(), segmentStart);
            } else if (record.type() == Decision.MARK) {
                end(record.payload());
            }
        }
    }

    private void add(TimerRecord record, long at, int length, long segmentStart) {
        if (record.id() instanceof TimerId id) {
            if (find(id, 0) instanceof Pending replaced) {
                remove(replaced.timer);
            }
            table.put(rowOf(id, at));
        }
        Timer timer = new Timer(
                record.topicId(),
                record.schedule().prepared(),
                record.schedule().millis(),
                at,
                length);
        rowsOf(timer).forEach(table::put);
        int kind = timer.prepared() ? 1 : 0;
        if (totals[kind] == 0 || timer.millis() < floorMillis[kind]) {
            floorMillis[kind] = timer.millis();
            floorPosition[kind] = at;
        }
        count(timer, segmentStart, 1);
        added++;
    }

    private void end(ByteBuffer mark) {
        if (at(mark.getLong()) instanceof Timer timer) {
            remove(timer);
        }
        if (mark.hasRemaining()) {
            long outcome = mark.get() | mark.getLong() << 1;
            table.put(rowOf(new TimerId(mark.getInt(), mark.getLong(), mark.getLong()), ~outcome));
        }
    }

    private void remove(Timer timer) {
        rowsOf(timer).forEach(table::remove);
        count(timer, liveBytes.headMap(timer.position(), true).lastKey(), -1);
    }

    private void count(Timer timer, long segmentStart, long change) {
        totals[timer.prepared() ? 1 : 0] += change;
        counts.merge(sectionOf(timer.topicId(), timer.prepared()), change, TimerIndex::sumUnlessZero);
        liveBytes.merge(segmentStart, change * timer.length(), TimerIndex::sumUnlessZero);
    }

    /** Null for an id that is not known, or whose message ended too long before now. */
    public @Nullable Standing find(TimerId id, long nowMillis) {
        Row key = rowOf(id, 0);
        Row row = table.between(key, new Row(key.section(), key.major(), Long.MAX_VALUE, 0))
                .next();
        if (row.compareTo(key) != 0 || isForgotten(row, nowMillis)) {
            return null;
        }
        if (row.value() < 0) {
            return new Ended((~row.value() & 1) == 1, ~row.value() >> 1);
        }
        return at(row.value()) instanceof Timer timer ? new Pending(timer) : null;
    }

    /** The first timers of a kind up to a time, in order. */
    public List<Timer> first(boolean prepared, long toMillis, int max) {
        int kind = prepared ? 1 : 0;
        if (totals[kind] == 0 || floorMillis[kind] > toMillis) {
            return List.of();
        }
        List<Timer> found = scan(prepared ? PREPARED : BY_TIME, floorMillis[kind], floorPosition[kind], toMillis, max);
        floorMillis[kind] = found.isEmpty() ? toMillis : found.getFirst().millis();
        floorPosition[kind] = found.isEmpty() ? 0 : found.getFirst().position();
        return found;
    }

    /** No timer of this kind is before this time. */
    public long floorMillis(boolean prepared) {
        return floorMillis[prepared ? 1 : 0];
    }

    /** The scheduled timers from a time and position up to another time. */
    public List<Timer> due(long fromMillis, long fromPosition, long toMillis, int max) {
        return scan(BY_TIME, fromMillis, fromPosition, toMillis, max);
    }

    /** As {@link #due}, within a topic. Any thread, which gets an {@link IllegalStateException} if a merge overtakes it. */
    public List<Timer> ofTopic(
            int topicId, boolean prepared, long fromMillis, long fromPosition, long toMillis, int max) {
        return scan(sectionOf(topicId, prepared), fromMillis, fromPosition, toMillis, max);
    }

    /** The timers whose records lie from one position until before another. */
    public List<Timer> inLog(long from, long to, int max) {
        return scan(BY_POSITION, from, Long.MIN_VALUE, to - 1, max);
    }

    public long count(boolean prepared) {
        return totals[prepared ? 1 : 0];
    }

    public long count(int topicId, boolean prepared) {
        return counts.getOrDefault(sectionOf(topicId, prepared), 0L);
    }

    /** The topics that have pending timers, repeats allowed. */
    public IntStream topicIds() {
        return counts.keySet().stream().mapToInt(Long::intValue);
    }

    /** By the start of each segment that has pending timers, the bytes of their records. */
    public NavigableMap<Long, Long> liveBytes() {
        return Collections.unmodifiableNavigableMap(liveBytes);
    }

    /** How many timers it has been given since it was opened. */
    public long added() {
        return added;
    }

    /** How many rows are in memory, and in no seal yet. */
    public int unsealedRows() {
        return table.openRows();
    }

    public boolean isDamaged() {
        return table.isDamaged();
    }

    /** The position that a restart would go on from, or 0. Any thread. */
    public long storedPosition() {
        ByteBuffer state = table.storedState();
        return state.hasRemaining() ? state.getLong() : 0;
    }

    /** Has {@link #maintain} write all so far, or returns false since that has yet to write the last seal. */
    public boolean seal() {
        table.unmapRetired();
        if (table.isSealing()) {
            return false;
        }
        ByteBuffer state = ByteBuffer.allocate(Long.BYTES * (6 + 2 * (liveBytes.size() + counts.size())))
                .putLong(position)
                .putLong(liveBytes.isEmpty() ? position : liveBytes.firstKey())
                .putLong(epoch)
                .putLong(floorMillis[0])
                .putLong(floorMillis[1]);
        for (Map<Long, Long> sums : List.of(liveBytes, counts)) {
            state.putInt(sums.size());
            sums.forEach((key, sum) -> state.putLong(key).putLong(sum));
        }
        table.seal(state.flip(), position);
        return true;
    }

    private void restore(ByteBuffer state) {
        position = state.getLong();
        epoch = (int) state.position(2 * Long.BYTES).getLong();
        floorMillis[0] = state.getLong();
        floorMillis[1] = state.getLong();
        for (Map<Long, Long> sums : List.of(liveBytes, counts)) {
            for (int left = state.getInt(); left > 0; left--) {
                sums.put(state.getLong(), state.getLong());
            }
        }
        counts.forEach((section, count) -> totals[(section & PREPARED) == 0 ? 0 : 1] += count);
    }

    /** Lets go of the files that merges have replaced. */
    public void tidy() {
        table.unmapRetired();
    }

    /** On one other thread: writes and merges files, and returns whether there may be more to do. */
    public boolean maintain(LongPredicate isDurable, long nowMillis) throws IOException {
        ByteBuffer state = table.storedState();
        long liveFrom = state.hasRemaining() ? state.getLong(Long.BYTES) : 0;
        return table.maintain(
                isDurable,
                row -> row.section() >= BY_ID
                        && (row.value() < 0 ? isForgotten(row, nowMillis) : row.value() < liveFrom));
    }

    @Override
    public void close() {
        table.close();
    }

    private @Nullable Timer at(long recordPosition) {
        List<Timer> found = inLog(recordPosition, recordPosition + 1, 1);
        return found.isEmpty() ? null : found.getFirst();
    }

    private List<Timer> scan(long section, long fromMajor, long fromMinor, long toMajor, int max) {
        Row.Cursor rows =
                table.between(new Row(section, fromMajor, fromMinor, 0), new Row(section, toMajor, Long.MAX_VALUE, 0));
        List<Timer> timers = new ArrayList<>();
        while (timers.size() < max && rows.next() instanceof Row row && !row.isEnd()) {
            timers.add(new Timer(
                    (int) (row.value() >> 32),
                    (row.value() & 1) == 1,
                    section == BY_POSITION ? row.minor() : row.major(),
                    section == BY_POSITION ? row.major() : row.minor(),
                    (int) row.value() >>> 1));
        }
        return timers;
    }

    private static List<Row> rowsOf(Timer timer) {
        long value = (long) timer.topicId() << 32 | (long) timer.length() << 1 | (timer.prepared() ? 1 : 0);
        return List.of(
                new Row(timer.prepared() ? PREPARED : BY_TIME, timer.millis(), timer.position(), value),
                new Row(sectionOf(timer.topicId(), timer.prepared()), timer.millis(), timer.position(), value),
                new Row(BY_POSITION, timer.position(), timer.millis(), value));
    }

    private static Row rowOf(TimerId id, long value) {
        return new Row(BY_ID | Integer.toUnsignedLong(id.topicId()), id.high(), id.low(), value);
    }

    private static long sectionOf(int topicId, boolean prepared) {
        return BY_TOPIC | (prepared ? PREPARED : 0) | Integer.toUnsignedLong(topicId);
    }

    private static boolean isForgotten(Row id, long nowMillis) {
        return id.value() < 0 && (~id.value() >> 1) < nowMillis - MEMORY.toMillis();
    }

    private static @Nullable Long sumUnlessZero(long sum, long change) {
        return sum + change == 0 ? null : sum + change;
    }
}

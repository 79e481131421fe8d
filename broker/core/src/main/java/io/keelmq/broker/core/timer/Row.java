package io.keelmq.broker.core.timer;

/** A row of a {@link SortedTable}: a key of three numbers, by which alone rows are ordered, and a value. */
record Row(long section, long major, long minor, long value) implements Comparable<Row> {
    /** The value of a row that cancels an older one with its key. */
    static final long REMOVED = Long.MIN_VALUE;

    /** Rows in order. */
    interface Cursor {
        /** Follows the last row, and has a greater key than any. */
        Row END = new Row(Long.MAX_VALUE, 0, 0, 0);

        Row next();
    }

    boolean isEnd() {
        return section == Long.MAX_VALUE;
    }

    @Override
    public int compareTo(Row other) {
        return compareTo(other.section, other.major, other.minor);
    }

    int compareTo(long otherSection, long otherMajor, long otherMinor) {
        if (section != otherSection) {
            return Long.compare(section, otherSection);
        }
        return major != otherMajor ? Long.compare(major, otherMajor) : Long.compare(minor, otherMinor);
    }
}

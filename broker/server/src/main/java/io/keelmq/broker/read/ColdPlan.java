package io.keelmq.broker.read;

import io.keelmq.broker.read.ColdPlanner.Finding;

/** Every batch below a horizon that some cursors want, in log order, and how much of that has been asked of the disk. */
final class ColdPlan {
    final Cursor[] cursors;
    /** One for each cursor. */
    final Finding[] findings;

    final long horizon;

    private final Ranges ranges;
    private int next;

    ColdPlan(Cursor[] cursors, Finding[] findings, Ranges ranges, long horizon) {
        this.cursors = cursors;
        this.findings = findings;
        this.ranges = ranges;
        this.horizon = horizon;
    }

    boolean hasMore() {
        return next < ranges.size();
    }

    long nextPosition() {
        return hasMore() ? ranges.position(next) : horizon;
    }

    ColdRead nextRead(int enoughBytes) {
        ColdRead read = new ColdRead(ranges, next, enoughBytes);
        next = read.endIndex();
        return read;
    }
}

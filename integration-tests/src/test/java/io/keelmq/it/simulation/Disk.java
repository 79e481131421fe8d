package io.keelmq.it.simulation;

import static io.keelmq.it.simulation.Invariants.require;

import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.shard.LogReport;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A broker's data directory and its page cache, which outlive the process. */
final class Disk {
    final String id;
    final List<Entry> entries = new ArrayList<>();
    long start;
    long flushed;
    boolean cleanStopMarker;

    @Nullable
    Entry damaged;
    /** Stays set when the damaged entry expires, since the nameserver may have heard of it. */
    boolean wasDamaged;
    /** Counts the cuts, each of which voids the fsyncs under way. */
    int cuts;

    private @Nullable Entry checkpoint;

    Disk(String id) {
        this.id = id;
    }

    @Nullable
    Entry tip() {
        return entries.isEmpty() ? null : entries.getLast();
    }

    long end() {
        return entries.isEmpty() ? start : entries.getLast().end;
    }

    void append(Entry entry) {
        require(
                entry.position == end() && (entries.isEmpty() || Objects.equals(entry.previous, tip())),
                "an entry continues the log that it is appended to");
        entries.add(entry);
        entry.copies++;
        if (entry.kind == Entry.Kind.CHECKPOINT && checkpoint == null) {
            checkpoint = entry;
        }
    }

    void cut(long position) {
        entries.removeIf(entry -> entry.end > position);
        flushed = Math.min(flushed, end());
        cuts++;
        forgetWhatIsGone();
    }

    void reset(long position) {
        entries.clear();
        start = position;
        flushed = position;
        wasDamaged = false;
        cuts++;
        forgetWhatIsGone();
    }

    /** Drops what lies before the newest checkpoint that begins by {@code keepFrom} and is committed and fsynced. */
    void expire(long keepFrom, long commit) {
        for (Entry entry : entries) {
            if (entry.kind == Entry.Kind.CHECKPOINT
                    && entry.position <= keepFrom
                    && entry.end <= Math.min(commit, flushed)) {
                start = entry.position;
            }
        }
        entries.removeIf(entry -> entry.position < start);
        forgetWhatIsGone();
    }

    private void forgetWhatIsGone() {
        if (!entries.contains(damaged)) {
            damaged = null;
        }
        checkpoint = entries.stream()
                .filter(entry -> entry.kind == Entry.Kind.CHECKPOINT)
                .findFirst()
                .orElse(null);
    }

    boolean hasCompleteState() {
        return start == 0 || checkpoint != null;
    }

    List<EpochMark> epochs() {
        List<EpochMark> marks = new ArrayList<>();
        for (Entry entry : entries) {
            if (marks.isEmpty() || marks.getLast().getEpoch() != entry.epoch) {
                marks.add(EpochMark.newBuilder()
                        .setEpoch(entry.epoch)
                        .setPosition(entry.position)
                        .build());
            }
        }
        return marks;
    }

    LogReport report() {
        return LogReport.newBuilder()
                .setStart(start)
                .setEnd(end())
                .setLastEpoch(entries.isEmpty() ? 0 : entries.getLast().epoch)
                .setDamaged(damaged != null)
                .setRefilling(!hasCompleteState())
                .build();
    }
}

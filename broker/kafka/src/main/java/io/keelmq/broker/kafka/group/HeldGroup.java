package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A group that this master coordinates, for as long as it does. All that it logs goes through {@link #write}. */
final class HeldGroup implements Membership.Owner {
    private static final int FIXED_BYTES = 1_024;

    /** What the coordinator gives all its groups. */
    interface Host {
        long now();

        Directory directory();

        /** Whether a group's members may grow to so many bytes. */
        boolean hasRoom(long groupBytes);
    }

    final String name;
    final Membership membership;

    /** The queues whose offsets have yet to be copied to their masters. */
    final Set<Long> uncopied = new HashSet<>();

    /** From the nameserver, or 0 before this master's first report. */
    long copyToken;

    boolean reportDue = true;

    /** A native client has asked for the group since the last report. */
    boolean wanted;

    /** The nameserver has said that it is no longer this coordinator's. */
    boolean givenAway;

    /** Whether it has had a commit since its use was last noted in the log. */
    boolean committed;

    long reportAtMillis;
    long copyAtMillis;
    long usedAtMillis;

    /** The topics that were unknown at the last look, and whose offsets go if they still are at the next. */
    Set<Integer> unknownTopics = Set.of();

    /** The report or the copy that is under way. It never fails. */
    CompletableFuture<?> background = CompletableFuture.completedFuture(true);

    private final BrokerCore core;
    private final Host host;
    private boolean ended;

    /** The log must have the group. */
    HeldGroup(String name, BrokerCore core, Host host) {
        this.name = name;
        this.core = core;
        this.host = host;
        membership = new Membership(this, Generation.decode(stored().generation()));
        usedAtMillis = host.now();
        stored().offsets().forEach(each -> uncopied.add(each.queue()));
    }

    /** Throws once the group is no longer held. */
    ClassicGroups.Group stored() {
        if (!ended && core.machines.classicGroups.find(name) instanceof ClassicGroups.Group group) {
            return group;
        }
        throw ProblemException.retriable(ProblemCode.NOT_MASTER, "this broker no longer coordinates the group");
    }

    boolean hasEnded() {
        return ended;
    }

    void end() {
        ended = true;
        membership.abandon();
    }

    /**
     * Takes its turn behind the group's earlier writes, and appends as one entry the records that the step adds to the list. The
     * result follows their commit. The step may throw only a {@link ProblemException}.
     */
    <T> CompletableFuture<T> write(int bytes, Function<List<ByteBuffer>, T> step) {
        return core.writer.append(ClassicGroups.FORMAT_LEVEL, FIXED_BYTES + bytes, records -> {
            var _ = stored();
            return step.apply(records);
        });
    }

    /** Clients commit all that they hold every few seconds, changed or not. */
    List<Offset> changedAmong(List<Offset> offsets) {
        ClassicGroups.Group group = stored();
        return offsets.stream()
                .filter(next -> !next.equals(group.offset(next.queue())))
                .toList();
    }

    /** The queues in which an open transaction may yet commit an offset. */
    Set<Long> pendingQueues() {
        return core.machines
                .transactions
                .pendingOffsets()
                .filter(offset -> offset.classicGroup().equals(name))
                .map(PendingOffset::queue)
                .collect(Collectors.toSet());
    }

    /** Within a {@link #write} that gives the group up, which would lose those offsets. */
    void requireNothingPending() {
        if (!pendingQueues().isEmpty()) {
            throw ProblemException.retriable(
                    ProblemCode.TRANSACTION_BUSY, "an open transaction has offsets of the group");
        }
    }

    /** Just before these are logged. */
    void noteOffsets(List<Offset> changed) {
        ClassicGroups.Group group = stored();
        for (Offset next : changed) {
            uncopied.add(next.queue());
            reportDue |=
                    next.offset() < 0 || !(group.offset(next.queue()) instanceof Offset before) || before.offset() < 0;
        }

        committed = true;
        usedAtMillis = host.now();
    }

    @Override
    public long now() {
        return host.now();
    }

    @Override
    public CompletableFuture<?> save(Generation generation) {
        byte[] encoded = generation.encode();
        return write(2 * encoded.length, records -> {
            records.addAll(ClassicGroups.offsets(name, resubscribed(generation)));
            return records.addAll(ClassicGroups.generation(name, encoded));
        });
    }

    /** Marks the topics that these members take up again, so that the group holds them also if it stops before a commit. */
    private List<Offset> resubscribed(Generation generation) {
        return stored().abandonedTopicIds()
                .filter(id -> host.directory().topic(id) instanceof Topic topic
                        && generation.members().stream().anyMatch(member -> member.topics.contains(topic.getName())))
                .mapToObj(id -> Offset.awaited(QueueId.of(id, 0)))
                .toList();
    }

    @Override
    public boolean hasRoom(long bytes) {
        return host.hasRoom(bytes);
    }

    @Override
    public void onChange() {
        reportDue = true;
        usedAtMillis = host.now();
    }
}

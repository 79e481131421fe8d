package io.keelmq.broker.kafka.group;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.directory.GroupListener;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.RunningClock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The groups that this master holds: it finds them for requests, runs their timers, and decides when one comes or goes. */
public final class Coordinator implements GroupListener, HeldGroup.Host {
    private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
    private static final Duration TICK = Duration.ofMillis(100);

    /** The least time between two copies of a group's offsets, and between two reports unless a native client waits. */
    private static final long PAUSE_MILLIS = 1_000;

    /** Tools invent group names, so a group with neither members nor offsets goes after this. */
    private static final long UNUSED_MILLIS = 5_000;

    /**
     * How often the log notes that a group is in use, so that its offsets are kept. This and the next are by the shard's
     * clock.
     */
    private static final long NOTE_USE_MILLIS = TimeUnit.HOURS.toMillis(1);

    private static final long KEEP_OFFSETS_MILLIS = TimeUnit.DAYS.toMillis(30);

    private static final int MAX_BACKGROUND_STEPS = 64;

    /** A group this small may grow whatever the others take. The nameserver bounds how many there are. */
    static final long SMALL_GROUP_BYTES = 16 * 1024;

    final GroupTransfer transfer;

    private final Cluster cluster;
    private final BrokerCore core;
    private final RunningClock clock = new RunningClock(1_000);
    private final Map<String, HeldGroup> held = new ConcurrentHashMap<>();

    /** The groups that are being claimed, given back or deleted. Their requests wait for that. */
    private final Map<String, CompletableFuture<?>> moving = new HashMap<>();

    private int backgroundSteps;

    public Coordinator(Cluster cluster) {
        this.cluster = cluster;
        this.core = cluster.core();
        transfer = new GroupTransfer(cluster);
        core.replica.onRoleChange(this::onRoleChange);
        cluster.transactions().offsets.tell((name, offsets) -> {
            if (find(name) instanceof HeldGroup group) {
                group.noteOffsets(offsets);
            }
        });
        core.logThread.execute(this::tick);
    }

    /** Any thread. */
    public int groupCount() {
        return held.size();
    }

    @Override
    public void onRegistered() {
        core.logThread.execute(() -> held.values().forEach(group -> group.reportDue = true));
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // The client asks again.
    public void onReleaseWanted(ClassicGroupSync wanted) {
        String name = wanted.getName();
        core.logThread.execute(() -> {
            HeldGroup group = find(name);
            if (!core.replica.isMaster() || moving.containsKey(name)) {
                return;
            }
            if (group == null) {
                move(name, () -> transfer.releaseUnheld(name, wanted.getToken()));
            } else if (group.membership.isEmpty()) {
                move(name, () -> group.background.thenCompose(_ -> transfer.release(group)));
            } else {
                group.wanted = true;
                group.reportAtMillis = 0;
            }
        });
    }

    @Override
    public long now() {
        return clock.now();
    }

    @Override
    public Directory directory() {
        return cluster.directory();
    }

    @Override
    public boolean hasRoom(long groupBytes) {
        return groupBytes <= SMALL_GROUP_BYTES
                || (groupBytes <= core.produce.limits().sendBytes() && hasHeapFor(groupBytes));
    }

    /** All groups' members and offsets together may take a quarter of the heap. */
    boolean hasHeapFor(long bytes) {
        return bytes
                        + core.machines.classicGroups.offsetBytes()
                        + held.values().stream()
                                .mapToLong(group -> group.membership.bytes())
                                .sum()
                <= Runtime.getRuntime().maxMemory() / 4;
    }

    /** From any thread. The work runs on the log thread, and is given null for a group that is not held. */
    <T> CompletableFuture<T> with(String name, Function<@Nullable HeldGroup, CompletableFuture<T>> work) {
        return CompletableFuture.completedFuture(name)
                .thenComposeAsync(
                        _ -> {
                            requireValid(name);
                            if (cluster.directory().coordinatorOf(name) == null
                                    && !held.containsKey(name)
                                    && core.replica.isMaster()) {
                                // The client has not asked who coordinates, or this broker has yet to hear.
                                return cluster.nameservers()
                                        .findCoordinator(name)
                                        .thenComposeAsync(_ -> withKnownSlot(name, work), core.logThread);
                            }
                            return withKnownSlot(name, work);
                        },
                        core.logThread);
    }

    private <T> CompletableFuture<T> withKnownSlot(
            String name, Function<@Nullable HeldGroup, CompletableFuture<T>> work) {
        requireCoordinator(name);
        return moving.get(name) instanceof CompletableFuture<?> move
                ? move.thenCompose(_ -> with(name, work))
                : work.apply(find(name));
    }

    /** Within {@link #with}: goes on with the group, which is first claimed for the user if it is not held. */
    <T> CompletableFuture<T> claimed(String name, String user, Function<HeldGroup, CompletableFuture<T>> work) {
        if (find(name) instanceof HeldGroup group) {
            return work.apply(group);
        }
        return move(name, () -> transfer.claim(name, user).thenRun(() -> hold(name)))
                .thenCompose(_ -> with(
                        name,
                        group -> group == null
                                ? CompletableFuture.failedFuture(Errors.NOT_COORDINATOR.exception())
                                : work.apply(group)));
    }

    /** From any thread. As {@link #claimed}, but it makes no group. */
    <T> CompletableFuture<T> existing(String name, String user, Function<HeldGroup, CompletableFuture<T>> work) {
        return with(
                name,
                group -> group != null
                        ? work.apply(group)
                        : transfer.look(name).thenCompose(known -> {
                            if (known.isEmpty()) {
                                throw Errors.GROUP_ID_NOT_FOUND.exception();
                            }
                            return with(name, _ -> claimed(name, user, work));
                        }));
    }

    /** Within {@link #with}, for an empty group. */
    CompletableFuture<?> delete(HeldGroup group) {
        return move(group.name, () -> group.background.thenCompose(_ -> transfer.delete(group)));
    }

    /** From any thread: a look at every group that is held. */
    <T> CompletableFuture<List<T>> each(Function<HeldGroup, T> look) {
        return CompletableFuture.supplyAsync(
                () -> held.values().stream()
                        .filter(group -> !group.hasEnded())
                        .map(look)
                        .toList(),
                core.logThread);
    }

    private @Nullable HeldGroup find(String name) {
        return held.get(name) instanceof HeldGroup group && !group.hasEnded() ? group : null;
    }

    private static void requireValid(String name) {
        try {
            var _ = Names.anyGroup(name);
        } catch (IllegalArgumentException e) {
            throw Errors.INVALID_GROUP_ID.exception(e.getMessage());
        }
    }

    /** A slot that a restored ZooKeeper has forgotten stays with the shard that holds its groups. */
    private void requireCoordinator(String name) {
        String shard = cluster.directory().coordinatorOf(name);
        if (!core.replica.isMaster() || !(shard == null ? held.containsKey(name) : shard.equals(cluster.shard()))) {
            throw Errors.NOT_COORDINATOR.exception();
        }
    }

    private CompletableFuture<?> move(String name, Supplier<CompletableFuture<?>> step) {
        CompletableFuture<Boolean> over = new CompletableFuture<>();
        moving.put(name, over);
        return CompletableFuture.completedFuture(name)
                .thenCompose(_ -> step.get())
                .whenComplete((_, _) -> {
                    moving.remove(name);
                    over.complete(true);
                });
    }

    private void hold(String name) {
        if (core.replica.isMaster()
                && find(name) == null
                && core.machines.classicGroups.find(name) instanceof ClassicGroups.Group stored
                && stored.token() != 0) {
            held.put(name, new HeldGroup(name, core, this));
        }
    }

    /** Sessions start afresh, and no rebalance is forced. */
    private void onRoleChange() {
        held.values().forEach(HeldGroup::end);
        held.clear();
        core.machines.classicGroups.names().forEach(this::hold);
    }

    private void tick() {
        clock.tick(TimeUnit.NANOSECONDS.toMillis(System.nanoTime()));
        held.values().removeIf(HeldGroup::hasEnded);
        for (HeldGroup group : held.values()) {
            if (!group.membership.isEmpty() || group.membership.state() != Membership.State.EMPTY) {
                group.membership.tick();
            }
            if (backgroundSteps < MAX_BACKGROUND_STEPS
                    && group.background.isDone()
                    && !moving.containsKey(group.name)
                    && nextStep(group) instanceof CompletableFuture<?> step) {
                backgroundSteps++;
                group.background = step.handle((_, failure) -> {
                    backgroundSteps--;
                    return failure != null && onFailure(group, ColdPool.causeOf(failure));
                });
            }
        }
        core.logThread.later(TICK, this::tick);
    }

    /** Starts whatever is due for a group, if anything. */
    private @Nullable CompletableFuture<?> nextStep(HeldGroup group) {
        long now = now();
        if ((group.wanted || group.reportDue) && now >= group.reportAtMillis) {
            group.reportAtMillis = now + PAUSE_MILLIS;
            return transfer.report(group);
        }
        if (now < group.copyAtMillis) {
            return null;
        }
        group.copyAtMillis = now + PAUSE_MILLIS;
        long unnotedMillis = core.machines.clock.nowMillis() - group.stored().usedAtMillis();
        if (unnotedMillis > NOTE_USE_MILLIS && (!group.membership.isEmpty() || group.committed)) {
            return noteUse(group);
        }
        if (!group.uncopied.isEmpty() && group.copyToken != 0) {
            return transfer.copy(group);
        }
        boolean isUnused = group.membership.isEmpty()
                && !group.reportDue
                && now - group.usedAtMillis > UNUSED_MILLIS
                && (unnotedMillis > KEEP_OFFSETS_MILLIS + NOTE_USE_MILLIS
                        || group.stored().topicIds().findAny().isEmpty())
                && group.pendingQueues().isEmpty();
        return isUnused ? move(group.name, () -> transfer.delete(group)) : null;
    }

    /** Also removes the offsets of topics that have been gone since the last time. */
    private CompletableFuture<?> noteUse(HeldGroup group) {
        Set<Integer> unknown = group.stored()
                .offsets()
                .map(each -> QueueId.topicId(each.queue()))
                .filter(topicId -> cluster.directory().topic(topicId) == null)
                .collect(Collectors.toSet());
        List<Offset> gone = group.stored()
                .offsets()
                .filter(each -> unknown.contains(QueueId.topicId(each.queue()))
                        && group.unknownTopics.contains(QueueId.topicId(each.queue())))
                .map(each -> Offset.removed(each.queue()))
                .limit(Limits.MAX_QUEUES_PER_REQUEST)
                .toList();
        group.unknownTopics = unknown;
        return group.write(gone.stream().mapToInt(Offset::heapBytes).sum(), records -> {
            group.committed = false;
            group.reportDue = true;
            records.addAll(ClassicGroups.offsets(group.name, gone));
            return records.add(ClassicGroups.held(
                    group.name, group.stored().id(), group.stored().token(), core.machines.clock.nowMillis()));
        });
    }

    /** The step is tried again. Only a group that the nameserver has given to another is dropped, as after a forced election here. */
    private boolean onFailure(HeldGroup group, Throwable failure) {
        if (group.givenAway && !group.hasEnded() && !moving.containsKey(group.name)) {
            LOG.warn("No longer coordinating group {}: {}", Names.quote(group.name), failure.getMessage());
            var _ = move(group.name, () -> transfer.drop(group));
        } else if (failure instanceof ProblemException) {
            LOG.debug(
                    "Cannot pass on the state of group {} for now: {}", Names.quote(group.name), failure.getMessage());
        } else {
            LOG.error("Cannot pass on the state of group {}", Names.quote(group.name), failure);
        }
        return true;
    }
}

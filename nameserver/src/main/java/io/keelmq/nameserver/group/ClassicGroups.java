package io.keelmq.nameserver.group;

import static java.util.Objects.requireNonNull;

import io.keelmq.nameserver.znode.GroupRecord;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.shard.ClassicGroupGrant;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.util.function.Consumer;

/**
 * Passes groups between the SDK and Kafka's clients, which share one namespace. While Kafka's clients have a group, a
 * broker coordinates it, and the nameserver keeps only what that reports.
 */
public final class ClassicGroups {
    /** For how long a coordinator's refusal to release a group waits for a caller. */
    private static final long DECLINE_MILLIS = 3_000;

    private final Groups groups;
    private final Groups.Context context;
    private final Groups.JoinGate gate;
    private final Consumer<ClassicGroupSync> askToRelease;

    ClassicGroups(
            Groups groups, Groups.Context context, Groups.JoinGate gate, Consumer<ClassicGroupSync> askToRelease) {
        this.groups = groups;
        this.context = context;
        this.gate = gate;
        this.askToRelease = askToRelease;
    }

    /** It has no group if there is none. */
    public ClassicGroupGrant look(String name) {
        return groups.find(name) instanceof Group group
                ? ClassicGroupGrant.newBuilder()
                        .setGroup(group.description().summary())
                        .build()
                : ClassicGroupGrant.getDefaultInstance();
    }

    public ClassicGroupGrant claim(ClassicGroupSync sync, String payer) {
        Group known = groups.find(Names.anyGroup(sync.getName()));
        gate.beforeJoin(known != null, sync.getGroupId());
        Group group = known != null
                ? known
                : new Group(
                        GroupRecord.newBuilder()
                                .setId(context.znodes().nextId())
                                .setName(sync.getName())
                                .build(),
                        context);
        if (!group.members().isEmpty()) {
            throw ProblemException.permanent(
                    ProblemCode.GROUP_ACTIVE,
                    "group " + Names.quote(sync.getName()) + " has members that use KeelMQ's SDK; stop them first");
        }
        group.becomeClassic(context.tokens().next(), payer);
        groups.remember(group);
        return grant(group);
    }

    /** A claim that ZooKeeper has forgotten, as after a restore, is made again. */
    public ClassicGroupGrant report(ClassicGroupSync sync) {
        Group group = groups.find(sync.getName());
        if (group != null
                && !group.isClassic()
                && (group.id() != sync.getGroupId() || group.classicToken() >= sync.getToken())) {
            throw ProblemException.permanent(ProblemCode.FENCED, "the group has been given back to the SDK");
        }
        if (group == null || !group.isClassic()) {
            claim(sync, "");
            group = requireNonNull(groups.find(sync.getName()));
        }
        gate.beforeJoin(true, sync.getGroupId());
        group.onClassicReport(sync);
        return grant(group);
    }

    /** Does nothing, and returns false, if the group has been claimed again meanwhile. */
    public boolean release(ClassicGroupSync sync) {
        if (groups.find(sync.getName()) instanceof Group group
                && group.isClassic()
                && group.classicToken() == sync.getToken()) {
            group.becomeNative();
            return true;
        }
        return false;
    }

    /** Throws while Kafka's clients have the group, and has its coordinator give it back if they have all left. */
    void requireNative(Group group) {
        if (!group.isClassic()) {
            return;
        }
        if (group.takeRefusal(DECLINE_MILLIS)) {
            throw ProblemException.permanent(
                    ProblemCode.GROUP_ACTIVE,
                    "group " + Names.quote(group.name())
                            + " has members that are Kafka's clients; stop them first, and wait for the session of any that crashed to end");
        }
        askToRelease.accept(ClassicGroupSync.newBuilder()
                .setName(group.name())
                .setToken(group.classicToken())
                .build());
        throw ProblemException.retriable(
                ProblemCode.UNAVAILABLE,
                "group " + Names.quote(group.name())
                        + " was last used by Kafka's clients, and its offsets are being handed over, which needs a master in each of its shards");
    }

    private ClassicGroupGrant grant(Group group) {
        return ClassicGroupGrant.newBuilder()
                .setGroup(group.description().summary())
                .setToken(group.classicToken())
                .setCopyToken(context.tokens().next())
                .build();
    }
}

package io.keelmq.nameserver.group;

import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.group.Held;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.Joined;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.group.StuckQueue;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Permissions;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One member's stream: checks what it sends, in the order Join, Held pages, then everything else. */
final class MemberStream implements Conversation<MemberMessage> {
    private static final int DEFAULT_SESSION_MILLIS = 10_000;
    private static final int MIN_SESSION_MILLIS = 1_000;
    private static final int MAX_SESSION_MILLIS = 600_000;
    private static final int MAX_HEARTBEAT_MILLIS = 2_000;
    private static final int HEARTBEATS_PER_SESSION = 5;
    private static final int MAX_ID_BYTES = 128;
    private static final int HEAP_BYTES_PER_RANGE = 64;
    private static final int MAX_TEXT_LENGTH = 300;

    private final Groups groups;
    private final Caller caller;
    private final Outbox<MemberUpdate> outbox;
    private Groups.@Nullable Seat seat;
    private Subscription subscription = Subscription.NOTHING;
    private List<QueueRange> held = new ArrayList<>();
    /** Releases that overtook the last Held page. */
    private List<QueueRange> released = new ArrayList<>();

    private long queuesReported;

    MemberStream(Groups groups, Caller caller, Outbox<MemberUpdate> outbox) {
        this.groups = groups;
        this.caller = caller;
        this.outbox = outbox;
    }

    @Override
    public void receive(MemberMessage message) {
        if (seat == null) {
            if (!message.hasJoin()) {
                throw new IllegalArgumentException("a member's stream must open with Join");
            }
            join(message.getJoin());
            return;
        }
        Group group = seat.group();
        Member member = seat.member();
        if (!outbox.equals(member.stream)) {
            return;
        }
        switch (message.getKindCase()) {
            case JOIN -> throw new IllegalArgumentException("a member's stream may have only one Join");
            case HELD -> report(group, member, message.getHeld());
            case RELEASED -> release(group, member, message.getReleased().getRangesList());
            case HEARTBEAT -> member.stuck = bounded(message.getHeartbeat().getStuckList());
            case LEAVE -> {
                group.leave(member);
                outbox.complete();
            }
            case KIND_NOT_SET -> {}
        }
        // A member's session is renewed only once it has reported what it holds, or it could hold the group up for
        // ever.
        if (member.reported) {
            group.heard(member);
        }
    }

    @Override
    public void permissionsChanged() {
        if (seat != null) {
            requirePermissions(seat.group().name());
        }
    }

    @Override
    public void closed() {
        if (seat != null && outbox.equals(seat.member().stream)) {
            seat.member().stream = null;
        }
    }

    private void join(Join join) {
        if (join.getMemberId().isEmpty() || join.getMemberIdBytes().size() > MAX_ID_BYTES) {
            throw new IllegalArgumentException(
                    Names.quote(join.getMemberId()) + " is no member id; use 1 to " + MAX_ID_BYTES + " bytes");
        }
        int sessionMillis =
                join.getSessionTimeoutMillis() == 0 ? DEFAULT_SESSION_MILLIS : join.getSessionTimeoutMillis();
        if (sessionMillis < MIN_SESSION_MILLIS || sessionMillis > MAX_SESSION_MILLIS) {
            throw new IllegalArgumentException(
                    "a session timeout of " + sessionMillis + " ms is not between 1 second and 10 minutes");
        }
        if (join.getStart().getKind() == StartPoint.Kind.UNRECOGNIZED) {
            throw new IllegalArgumentException("this nameserver knows no start point of kind "
                    + join.getStart().getKindValue() + "; upgrade it");
        }
        subscription = Subscription.of(join);
        requirePermissions(join.getGroup());
        seat = groups.join(
                join.toBuilder().setLabel(shorten(join.getLabel())).build(),
                caller.payer(),
                subscription,
                sessionMillis,
                outbox);
        outbox.send(MemberUpdate.newBuilder()
                .setJoined(Joined.newBuilder()
                        .setGroupId(seat.group().id())
                        .setHeartbeatMillis(Math.min(sessionMillis / HEARTBEATS_PER_SESSION, MAX_HEARTBEAT_MILLIS)))
                .build());
    }

    private void requirePermissions(String group) {
        Permissions permissions = caller.permissions();
        permissions.requireGroup(Action.CONSUME, group);
        subscription.topics().forEach(topic -> permissions.requireTopic(Action.CONSUME, topic));
        subscription.prefixes().forEach(prefix -> permissions.requirePrefix(Action.CONSUME, prefix));
    }

    private void report(Group group, Member member, Held page) {
        if (member.reported) {
            throw new IllegalArgumentException("a Held page came after the last one");
        }
        queuesReported = check(page.getRangesList(), queuesReported);
        outbox.account().add((long) HEAP_BYTES_PER_RANGE * page.getRangesCount());
        held.addAll(page.getRangesList());
        if (page.getLast()) {
            group.report(member, subscription, held);
            if (member.reported && !released.isEmpty()) {
                group.release(member, released);
            }
            outbox.account().subtract((long) HEAP_BYTES_PER_RANGE * (held.size() + released.size()));
            held = new ArrayList<>();
            released = new ArrayList<>();
        }
    }

    private void release(Group group, Member member, List<QueueRange> ranges) {
        if (member.reported) {
            check(ranges, 0);
            group.release(member, ranges);
        } else {
            queuesReported = check(ranges, queuesReported);
            outbox.account().add((long) HEAP_BYTES_PER_RANGE * ranges.size());
            released.addAll(ranges);
        }
    }

    /** Returns the count of queues with these added, which bounds both memory and work. */
    private static long check(List<QueueRange> ranges, long queuesBefore) {
        long queues = queuesBefore;
        for (QueueRange range : ranges) {
            long end = (long) range.getFirstQueue() + range.getCount();
            if (range.getFirstQueue() < 0 || range.getCount() < 1 || end > Limits.MAX_QUEUES_PER_TOPIC) {
                throw new IllegalArgumentException("no topic has " + Integer.toUnsignedString(range.getCount())
                        + " queues from queue " + Integer.toUnsignedString(range.getFirstQueue()));
            }
            queues += range.getCount();
        }
        if (queues > 2L * Ownership.MAX_QUEUES) {
            throw new IllegalArgumentException("a member names " + queues + " queues, more than a group can have");
        }
        return queues;
    }

    private static List<StuckQueue> bounded(List<StuckQueue> stuck) {
        return stuck.stream()
                .limit(Limits.MAX_STUCK_QUEUES)
                .map(queue ->
                        queue.toBuilder().setError(shorten(queue.getError())).build())
                .toList();
    }

    private static String shorten(String text) {
        return text.length() <= MAX_TEXT_LENGTH ? text : text.substring(0, MAX_TEXT_LENGTH) + "...";
    }
}

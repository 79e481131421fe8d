package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;

import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.Held;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.MemberHeartbeat;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.group.Ranges;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/** A consumer's side of the group stream, which holds queues without reading them. */
final class ScriptedMember {
    record Queue(int topicId, int number) {}

    record Grant(long token, StartPoint start) {}

    final Join.Builder join;
    volatile Peer<MemberMessage, MemberUpdate> stream;
    volatile boolean settled;
    volatile boolean releases = true;
    volatile boolean silent;

    private final ControlPlane plane;
    private final Map<Queue, Grant> held = new HashMap<>();
    private int queuesRevoked;

    ScriptedMember(ControlPlane plane, Join.Builder join) {
        this.plane = plane;
        this.join = join.clone().setMemberId(UUID.randomUUID().toString());
    }

    ScriptedMember settleAt(Nameserver server) {
        connect(server);
        await().until(() -> settled);
        return this;
    }

    synchronized Peer<MemberMessage, MemberUpdate> connect(Nameserver server) {
        settled = false;
        Peer<MemberMessage, MemberUpdate> opened =
                new Peer<>(GroupServiceGrpc.newStub(plane.channel(server))::participate, this::receive);
        stream = opened;
        opened.send(MemberMessage.newBuilder().setJoin(join).build());
        Held.Builder report = Held.newBuilder().setLast(true);
        held.forEach((queue, grant) -> report.addRangesBuilder()
                .setTopicId(queue.topicId())
                .setFirstQueue(queue.number())
                .setCount(1)
                .setToken(grant.token()));
        opened.send(MemberMessage.newBuilder().setHeld(report).build());
        var _ = plane.heartbeats.scheduleWithFixedDelay(() -> beat(opened), 100, 100, TimeUnit.MILLISECONDS);
        return opened;
    }

    void leave() {
        synchronized (this) {
            held.clear();
        }
        stream.send(
                MemberMessage.newBuilder().setLeave(Done.getDefaultInstance()).build());
        await().until(stream::hasEnded);
    }

    synchronized Map<Queue, Grant> held() {
        return new HashMap<>(held);
    }

    synchronized int count() {
        return held.size();
    }

    synchronized int queuesRevoked() {
        return queuesRevoked;
    }

    void awaitCount(int queues) {
        await().until(this::count, count -> count == queues);
    }

    private void beat(Peer<MemberMessage, MemberUpdate> on) {
        if (!silent) {
            on.send(MemberMessage.newBuilder()
                    .setHeartbeat(MemberHeartbeat.getDefaultInstance())
                    .build());
        }
    }

    private synchronized void receive(MemberUpdate update) {
        switch (update.getKindCase()) {
            case JOINED -> join.setGroupId(update.getJoined().getGroupId());
            case ASSIGN -> forEach(update.getAssign().getRangesList(), held::put);
            case REVOKE -> revoke(update.getRevoke());
            case SETTLED -> settled = true;
            case ECHO, KIND_NOT_SET -> {}
        }
    }

    private void revoke(Ranges ranges) {
        queuesRevoked +=
                ranges.getRangesList().stream().mapToInt(QueueRange::getCount).sum();
        if (releases) {
            forEach(
                    ranges.getRangesList(),
                    (queue, grant) ->
                            held.computeIfPresent(queue, (_, now) -> now.token() == grant.token() ? null : now));
            stream.send(MemberMessage.newBuilder().setReleased(ranges).build());
        }
    }

    private static void forEach(List<QueueRange> ranges, BiConsumer<Queue, Grant> action) {
        for (QueueRange range : ranges) {
            Grant grant = new Grant(range.getToken(), range.getStart());
            for (int i = 0; i < range.getCount(); i++) {
                action.accept(new Queue(range.getTopicId(), range.getFirstQueue() + i), grant);
            }
        }
    }
}

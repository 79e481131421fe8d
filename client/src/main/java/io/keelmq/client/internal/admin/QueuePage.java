package io.keelmq.client.internal.admin;

import io.keelmq.client.Start;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.StartPoints;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.Lag;
import io.keelmq.proto.data.MeasureLag;
import io.keelmq.proto.data.OffsetRange;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.SettleLetters;
import io.keelmq.proto.wire.Limits;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** As many of one shard's queues as one request may name, and the questions that its master answers about them. */
final class QueuePage {
    /** A queue, and its place in the list that was split into pages. */
    record Entry(int index, TopicRoute topic, int queue) {}

    final String shard;
    final List<Entry> entries = new ArrayList<>();

    private final StartPoint start;

    private QueuePage(String shard, StartPoint start) {
        this.shard = shard;
        this.start = start;
    }

    /** A page of one queue, in which a group begins at the earliest message. */
    static QueuePage of(TopicRoute topic, int queue) {
        return split(List.of(new Queue(topic, queue, StartPoints.of(Start.earliest()))))
                .get(0);
    }

    /** A queue, and where a group begins in it if it has committed nothing. */
    record Queue(TopicRoute topic, int queue, StartPoint start) {}

    static List<QueuePage> split(List<Queue> queues) {
        record Kind(String shard, StartPoint start) {}
        List<QueuePage> pages = new ArrayList<>();
        Map<Kind, QueuePage> filling = new HashMap<>();
        for (int i = 0; i < queues.size(); i++) {
            Queue queue = queues.get(i);
            Kind kind = new Kind(queue.topic().shardOf(queue.queue()), queue.start());
            QueuePage page = filling.get(kind);
            if (page == null || page.entries.size() == Limits.MAX_QUEUES_PER_REQUEST) {
                page = new QueuePage(kind.shard(), kind.start());
                filling.put(kind, page);
                pages.add(page);
            }
            page.entries.add(new Entry(i, queue.topic(), queue.queue()));
        }
        return pages;
    }

    List<Long> find(MasterConnections masters, StartPoint place) {
        FindOffsets.Builder find = FindOffsets.newBuilder().addAllQueues(ids()).setStart(place);
        return masters.ask(shard, Request.newBuilder().setFindOffsets(find))
                .getOffsets()
                .getOffsetsList();
    }

    /** Where the group would go on. */
    List<Long> committed(MasterConnections masters, long groupId) {
        return groupState(masters, groupId).getOffsetsList();
    }

    /** As {@link #committed}, with the attempts and the settled letters. */
    Offsets groupState(MasterConnections masters, long groupId) {
        return groupState(masters, groupId, start);
    }

    /** As if the group began at another place where it has committed nothing. */
    Offsets groupState(MasterConnections masters, long groupId, StartPoint otherwise) {
        FetchCommitted.Builder fetch = FetchCommitted.newBuilder()
                .setGroupId(groupId)
                .addAllQueues(ids())
                .setStart(otherwise);
        return masters.ask(shard, Request.newBuilder().setFetchCommitted(fetch)).getOffsets();
    }

    Lag lag(MasterConnections masters, List<Long> offsets) {
        MeasureLag.Builder measure = MeasureLag.newBuilder().addAllQueues(ids()).addAllOffsets(offsets);
        return masters.ask(shard, Request.newBuilder().setMeasureLag(measure)).getLag();
    }

    /** Sets the group's offsets. False if a newer token holds any of the queues. */
    boolean reset(MasterConnections masters, long groupId, long token, List<Long> offsets) {
        Commit.Builder commit = Commit.newBuilder()
                .setGroupId(groupId)
                .addAllQueues(ids())
                .addAllOffsets(offsets)
                .addAllTokens(Collections.nCopies(entries.size(), token))
                .setReset(true);
        Offsets answer =
                masters.ask(shard, Request.newBuilder().setCommit(commit)).getOffsets();
        return answer.getFencedQueuesCount() == 0;
    }

    /** Moves the group forward in a page of one queue, whoever owns it. */
    void skipTo(MasterConnections masters, long groupId, long offset) {
        masters.ask(
                shard,
                Request.newBuilder()
                        .setCommit(Commit.newBuilder()
                                .setGroupId(groupId)
                                .addAllQueues(ids())
                                .addOffsets(offset)
                                .addTokens(0)
                                .setReset(true)
                                .setSkip(true)));
    }

    /** For the page of a dead-letter queue. */
    void settle(MasterConnections masters, long groupId, List<OffsetRange> letters) {
        masters.ask(
                shard,
                Request.newBuilder()
                        .setSettleLetters(SettleLetters.newBuilder()
                                .setGroupId(groupId)
                                .setQueue(ids().get(0))
                                .addAllLetters(letters)));
    }

    private List<Long> ids() {
        return entries.stream()
                .map(entry -> entry.topic().queueId(entry.queue()))
                .toList();
    }
}

package io.keelmq.client.internal.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.KeelException;
import io.keelmq.client.PendingMessage;
import io.keelmq.client.PreparedResolver;
import io.keelmq.client.ScheduleOutcome;
import io.keelmq.client.Schedules;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.data.ChangeScheduled;
import io.keelmq.proto.data.ListScheduled;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.ScheduleChanged;
import io.keelmq.proto.data.ScheduledPage;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/** Asks each of a topic's shards, since an id does not tell which has the message. Its connections end with the client. */
public final class ClusterSchedules implements Schedules {
    private final Cluster cluster;
    private final MasterConnections masters;

    public ClusterSchedules(Cluster cluster) {
        this.cluster = cluster;
        masters = new MasterConnections(cluster);
    }

    @Override
    public List<PendingMessage> list(String topic, int max) {
        return list(topic, Instant.EPOCH, max);
    }

    @Override
    public List<PendingMessage> list(String topic, Instant from, int max) {
        return merged(topic, ListScheduled.newBuilder().setFromMillis(Schedule.millis(from)), max);
    }

    @Override
    public List<PendingMessage> listPrepared(String topic, int max) {
        return merged(topic, ListScheduled.newBuilder().setPrepared(true), max);
    }

    @Override
    public long count(String topic) {
        TopicRoute route = cluster.topic(topic);
        return shardsOf(route).stream()
                .mapToLong(shard -> page(shard, ListScheduled.newBuilder().setTopicId(route.id()))
                        .getTotal())
                .sum();
    }

    @Override
    public ScheduleOutcome cancel(String topic, String id) {
        return change(topic, id, ChangeScheduled.Kind.CANCEL, 0);
    }

    @Override
    public ScheduleOutcome reschedule(String topic, String id, Instant time) {
        return change(topic, id, ChangeScheduled.Kind.DELIVER_AT, Schedule.millis(time));
    }

    @Override
    public ScheduleOutcome reschedule(String topic, String id, Duration delay) {
        return change(topic, id, ChangeScheduled.Kind.DELIVER_AFTER, Schedule.millis(delay));
    }

    @Override
    public ScheduleOutcome commit(String topic, String id) {
        return change(topic, id, ChangeScheduled.Kind.COMMIT, 0);
    }

    @Override
    public ScheduleOutcome rollBack(String topic, String id) {
        return change(topic, id, ChangeScheduled.Kind.ROLL_BACK, 0);
    }

    @Override
    public PreparedResolver.Registration resolvePrepared(String topic, Duration after, PreparedResolver resolver) {
        return PreparedChecks.start(cluster, this, topic, after, resolver);
    }

    private List<PendingMessage> merged(String topic, ListScheduled.Builder query, int max) {
        if (max < 1) {
            throw new IllegalArgumentException("a maximum of " + max + " messages is too few; give at least 1");
        }
        TopicRoute route = cluster.topic(topic);
        List<PendingMessage> all = new ArrayList<>();
        for (String shard : shardsOf(route)) {
            int before = all.size();
            scan(route, shard, query.clone().setMax(max), message -> all.add(message) && all.size() - before < max);
        }
        return all.stream()
                .sorted(Comparator.comparing(PendingMessage::time))
                .limit(max)
                .toList();
    }

    /** Shows one shard's messages to a visitor, page by page, until that returns false. */
    void scan(TopicRoute topic, String shard, ListScheduled.Builder query, Predicate<PendingMessage> visitor) {
        ScheduledPage page;
        do {
            page = page(shard, query.setTopicId(topic.id()));
            for (ScheduledPage.Item item : page.getItemsList()) {
                query.setFromMillis(item.getMillis()).setFromPosition(item.getPosition() + 1);
                if (!visitor.test(new PendingMessage(
                        topic.name(),
                        item.getQueue(),
                        item.getId().isEmpty() ? null : item.getId(),
                        Instant.ofEpochMilli(item.getMillis()),
                        item.hasKey() ? item.getKey().toByteArray() : null,
                        item.hasTag() ? item.getTag() : null,
                        item.getBody().toByteArray(),
                        item.getBodyBytes()))) {
                    return;
                }
            }
        } while (page.getMore());
    }

    /** Those that have a master come first. */
    List<String> shardsOf(TopicRoute topic) {
        List<String> shards = new ArrayList<>();
        topic.placements().stream()
                .map(Placement::getShard)
                .distinct()
                .forEach(shard -> shards.add(cluster.routes().master(shard) == null ? shards.size() : 0, shard));
        return shards;
    }

    private ScheduledPage page(String shard, ListScheduled.Builder query) {
        return masters.ask(shard, Request.newBuilder().setListScheduled(query)).getScheduledPage();
    }

    /** An id may have been used before, on another shard. The answer is about its latest use. */
    private ScheduleOutcome change(String topic, String id, ChangeScheduled.Kind kind, long millis) {
        try {
            Schedule.id(id.getBytes(UTF_8));
        } catch (IllegalArgumentException e) {
            throw new InvalidRequestException(String.valueOf(e.getMessage()));
        }
        ChangeScheduled.Builder change =
                ChangeScheduled.newBuilder().setId(id).setKind(kind).setMillis(millis);
        TopicRoute route = cluster.topic(topic);
        List<ScheduleChanged> answers = changeEverywhere(route, change);
        if (answers.stream().noneMatch(ClusterSchedules::wasPending)) {
            // The message may be on a shard that this client has yet to hear of.
            cluster.watchAndWait(List.of(topic), List.of());
            TopicRoute newest = cluster.topic(topic);
            if (newest.id() != route.id() || newest.queues() != route.queues()) {
                answers = changeEverywhere(newest, change);
            }
        }
        return answers.stream().anyMatch(ClusterSchedules::wasPending)
                ? ScheduleOutcome.DONE
                : outcomeOf(Collections.max(answers, Comparator.comparingLong(ScheduleChanged::getEndedMillis)));
    }

    /** Commits or rolls back a prepared message that this shard has listed. */
    ScheduleOutcome decide(TopicRoute topic, String shard, String id, ChangeScheduled.Kind kind) {
        return outcomeOf(
                changeOn(topic, shard, ChangeScheduled.newBuilder().setId(id).setKind(kind)));
    }

    private List<ScheduleChanged> changeEverywhere(TopicRoute topic, ChangeScheduled.Builder change) {
        return shardsOf(topic).stream()
                .map(shard -> changeOn(topic, shard, change))
                .toList();
    }

    private ScheduleChanged changeOn(TopicRoute topic, String shard, ChangeScheduled.Builder change) {
        return masters.ask(shard, Request.newBuilder().setChangeScheduled(change.setTopicId(topic.id())))
                .getScheduleChanged();
    }

    private static boolean wasPending(ScheduleChanged answer) {
        return answer.getOutcome() == ScheduleChanged.Outcome.DONE && answer.getEndedMillis() == 0;
    }

    private static ScheduleOutcome outcomeOf(ScheduleChanged answer) {
        if (answer.getOutcome() == ScheduleChanged.Outcome.UNRECOGNIZED) {
            throw new KeelException("the broker's answer is newer than this SDK; upgrade it");
        }
        return ScheduleOutcome.valueOf(answer.getOutcome().name());
    }
}

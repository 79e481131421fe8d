package io.keelmq.client.internal.admin;

import io.keelmq.client.GroupStatus;
import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.client.internal.read.RedrivenMessage;
import io.keelmq.proto.wire.RedriveTopic;

/** Gives up on the message that a group is stuck on. The letter is stored first, so a failure midway loses nothing. */
final class Skips {
    private final Cluster cluster;
    private final Groups groups;
    private final GroupDescriptions descriptions;
    private final StoredMessages messages;

    Skips(Cluster cluster, Groups groups, GroupDescriptions descriptions, StoredMessages messages) {
        this.cluster = cluster;
        this.groups = groups;
        this.descriptions = descriptions;
        this.messages = messages;
    }

    void skip(String group, TopicQueue name, long offset) {
        long groupId = groups.takeOver(group);
        cluster.routes().requireAdministrationOf(group);
        TopicRoute topic = cluster.topic(name.topic());
        QueuePage page = QueuePage.of(topic, name.queue());
        GroupStatus.Queue queue = Deadline.after(cluster.requestTimeout())
                .retry("skip in " + name, () -> standingAt(group, name, offset));
        GroupStatus.Stuck stuck = queue.stuck();
        // Otherwise an earlier skip has done this, and the owner has not heard of it.
        if (offset >= queue.offset()) {
            try (MasterConnections masters = new MasterConnections(cluster);
                    DeadLetterTopic letters = new DeadLetterTopic(cluster, group)) {
                masters.requireLevelTwo(page.shard);
                letters.store(
                        message(name, offset),
                        stuck == null ? 0 : stuck.attempts(),
                        "skipped by an operator" + (stuck == null ? "" : ": " + stuck.error()));
                page.skipTo(masters, groupId, offset + 1);
            }
        }
        groups.restart(group, name);
    }

    /** Throws unless the message is the queue's next, and all before it are committed. */
    private GroupStatus.Queue standingAt(String group, TopicQueue name, long offset) {
        GroupStatus.Queue queue = descriptions
                .describe(group, name)
                .orElseThrow(() -> new InvalidRequestException(
                        "group '" + group + "' does not read " + name + "; 'keelmq group describe' lists its queues"));
        GroupStatus.Stuck stuck = queue.stuck();
        boolean isNext = stuck != null
                ? stuck.offset() == offset && stuck.attempts() > 0
                : queue.owner() == null && queue.offset() == offset;
        if (!isNext) {
            throw new InvalidRequestException("no handler of group '" + group + "' is stuck on offset " + offset
                    + " of " + name + "; see 'keelmq group describe', and stop the group to skip any other message");
        }
        if (queue.offset() < offset) {
            throw new UnavailableException("the messages before offset " + offset
                    + " are not committed; restart the member that has the queue, and skip again");
        }
        return queue;
    }

    private ReceivedMessage message(TopicQueue queue, long offset) {
        ReceivedMessage stored = messages.get(queue.topic(), queue.queue(), offset)
                .orElseThrow(() -> new InvalidRequestException(queue + " has no message at offset " + offset
                        + "; 'keelmq group reset' moves a group past a gap"));
        RedriveTopic redrives = RedriveTopic.parse(queue.topic());
        TopicRoute origin = redrives == null ? null : cluster.routes().topic(redrives.originId());
        return redrives == null || origin == null
                ? stored
                : RedrivenMessage.of(stored, origin.name(), redrives.group());
    }
}

package io.keelmq.nameserver;

import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.group.Groups;
import io.keelmq.nameserver.shard.ShardIntake;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.group.GroupQueue;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;

/**
 * Creates, changes and deletes topics: it chooses their shards, changes the catalog, and tells the groups. State thread.
 *
 * @param requireConfirmed throws while ZooKeeper may have been restored, and so may give out an id or a version twice
 * @param pushCatalog sends the changes to the brokers and the clients
 */
record TopicChanges(
        Catalog catalog, ShardIntake intake, Groups groups, Runnable requireConfirmed, Runnable pushCatalog) {
    TopicList createTopicsAs(Caller user, CreateTopicsRequest request) {
        for (TopicSpec topic : request.getTopicsList()) {
            user.permissions()
                    .requireCreation(
                            topic.getName(),
                            topic.getQueues(),
                            topic.hasRetention() || topic.getSettingsCount() + topic.getShardsCount() > 0);
        }
        return createTopics(request, user);
    }

    private TopicList createTopics(CreateTopicsRequest request, Caller by) {
        requireConfirmed.run();
        TopicList created = catalog.create(
                request,
                by.payer(),
                spec -> spec.getShardsCount() > 0 ? intake.chosen(spec.getShardsList()) : shardsFor(spec.getName()));
        pushCatalog.run();
        groups.topicsChanged(created.getTopicsList());
        return created;
    }

    /** A group's dead-letter and redrive topics go to shards that it reads already, so that it depends on no other. */
    private List<String> shardsFor(String topic) {
        if (RedriveTopic.parse(topic) instanceof RedriveTopic redrives) {
            return intake.preferring(groups.shardsOf(redrives.group()));
        }
        return topic.startsWith(Names.DEAD_LETTER_PREFIX)
                ? intake.preferring(groups.shardsOf(topic.substring(Names.DEAD_LETTER_PREFIX.length())))
                : intake.forNewQueues();
    }

    Topic expandTopic(TopicSpec request) {
        requireConfirmed.run();
        Topic expanded = catalog.expand(
                request,
                topic -> topic.getChosenShardsCount() > 0 ? intake.stillChosen(topic) : shardsFor(topic.getName()));
        pushCatalog.run();
        groups.topicsChanged(List.of(expanded));
        return expanded;
    }

    Topic setRetention(TopicSpec request) {
        requireConfirmed.run();
        Topic changed = catalog.setRetention(request.getName(), request.getRetention());
        pushCatalog.run();
        return changed;
    }

    Topic setKeyIndex(String topic, boolean on) {
        requireConfirmed.run();
        Topic changed = catalog.setKeyIndex(topic, on);
        pushCatalog.run();
        return changed;
    }

    void configureTopic(TopicSpec request, long seenVersion) {
        requireConfirmed.run();
        catalog.configure(request, seenVersion);
        pushCatalog.run();
    }

    void deleteTopic(String name) {
        Topic deleted = catalog.delete(name);
        groups.topicDeleted(deleted);
        pushCatalog.run();
        deleteRedriveTopics(RedriveTopic.PREFIX, Set.of(deleted.getId())::contains);
    }

    Topic openRedriveTopic(GroupQueue origin, Caller by) {
        TopicSpec spec = groups.redriveTopic(origin);
        return catalog.find(spec.getName()) != null
                ? expandTopic(spec)
                : createTopics(CreateTopicsRequest.newBuilder().addTopics(spec).build(), by)
                        .getTopics(0);
    }

    void deleteRedriveTopics(String prefix, IntPredicate ofOrigin) {
        List<String> names = new ArrayList<>();
        for (Topic topic : catalog.withPrefix(prefix, "")) {
            if (RedriveTopic.parse(topic.getName()) instanceof RedriveTopic redrives
                    && ofOrigin.test(redrives.originId())) {
                names.add(topic.getName());
            }
        }
        names.forEach(this::deleteTopic);
    }
}

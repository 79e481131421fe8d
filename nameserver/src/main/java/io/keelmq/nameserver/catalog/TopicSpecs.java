package io.keelmq.nameserver.catalog;

import io.keelmq.proto.base.TopicRetention;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.RedriveTopic;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** The checks of a requested topic that need no knowledge of the catalog. Each throws if it fails. */
final class TopicSpecs {
    private static final int MAX_SPEC_BYTES = 8 * 1024;

    private TopicSpecs() {}

    static void check(List<TopicSpec> specs) {
        if (specs.isEmpty() || specs.size() > Limits.PAGE_SIZE) {
            throw new IllegalArgumentException(
                    "a request names " + specs.size() + " topics; give 1 to " + Limits.PAGE_SIZE + " at a time");
        }
        Set<String> names = new HashSet<>();
        for (TopicSpec spec : specs) {
            if (!names.add(Names.topic(spec.getName()))) {
                throw new IllegalArgumentException("topic " + Names.quote(spec.getName()) + " is named twice");
            }
            checkRetention(spec.getName(), spec.getRetention());
            checkSize(spec);
            if (spec.getQueues() < 1 || spec.getQueues() > Limits.MAX_QUEUES_PER_TOPIC) {
                throw new IllegalArgumentException("topic " + Names.quote(spec.getName()) + " cannot have "
                        + spec.getQueues() + " queues; give it 1 to " + Limits.MAX_QUEUES_PER_TOPIC);
            }
        }
    }

    static void checkSize(TopicSpec spec) {
        if (spec.getSerializedSize() > MAX_SPEC_BYTES) {
            throw new IllegalArgumentException("the settings of topic " + Names.quote(spec.getName())
                    + " take more than " + MAX_SPEC_BYTES + " bytes");
        }
    }

    static void checkRetention(String topic, TopicRetention retention) {
        if (retention.getAgeMillis() < 0 || retention.getMaxBytes() < 0) {
            throw new IllegalArgumentException("the retention of topic " + Names.quote(topic) + " is out of range");
        }
        if (retention.getCompact() && (Names.isDeadLetterTopic(topic) || topic.startsWith(RedriveTopic.PREFIX))) {
            throw new IllegalArgumentException("topic " + Names.quote(topic)
                    + " holds dead letters, so it cannot be compacted: letters with one key would replace each other");
        }
    }
}

package io.keelmq.broker.core.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.group.GroupActivity;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class GroupHoldsTest {
    private static final long QUEUE = QueueId.of(1, 0);
    private static final long LETTERS = QueueId.of(2, 0);

    private final Catalog catalog = new Catalog();
    private final BrokerCore.Machines machines = new BrokerCore.Machines();

    @BeforeEach
    void createTopics() {
        int[] oneQueue = {0, 1};
        catalog.update(
                List.of(
                        new Catalog.TopicInfo(1, "orders", oneQueue, 0, TopicLimits.NONE),
                        new Catalog.TopicInfo(2, "dlq.billing", oneQueue, 0, TopicLimits.NONE)),
                List.of(),
                1,
                2);
    }

    @Test
    void aGroupHoldsUntilItHasHadNoMemberForThirtyDaysAndItsLettersForEver() {
        ByteBuffer stopped = GroupActivity.record(holds(0, 5, 0).news(50));
        machines.all.apply(
                LogRecord.type(stopped, 0),
                stopped.position(LogRecord.HEADER_BYTES).slice(),
                50,
                0);

        assertThat(holds(0, 5, 29).firstNeeded(QUEUE)).isZero();
        assertThat(holds(0, 5, 30).firstNeeded(QUEUE)).isEqualTo(Long.MAX_VALUE);
        assertThat(holds(0, 5, 999).firstNeeded(LETTERS)).isZero();
        assertThat(holds(1, 6, 30).firstNeeded(QUEUE)).as("a member has joined").isZero();
        assertThat(holds(0, 7, 30).firstNeeded(QUEUE))
                .as("a member came and went unseen")
                .isZero();
    }

    private GroupHolds holds(int members, long generation, int days) {
        GroupListing.Group group =
                new GroupListing.Group(9, "billing", members, generation, List.of("orders"), List.of(), 0);
        LogAges ages = new LogAges(Duration.ofDays(days).toMillis(), List.of(new LogAges.Mark(100, 0)));
        return new GroupHolds(
                new GroupListing(List.of(group), 1), catalog.view(), ages, machines.groups, machines.activity);
    }
}

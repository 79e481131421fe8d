package io.keelmq.broker.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.read.ReadContext.QueueStatus;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import org.junit.jupiter.api.Test;

class CatalogTest {
    private final Catalog catalog = new Catalog("s1");

    @Test
    void onlyThisShardsQueuesArePresent() {
        catalog.apply(page(1).setVersion(1).setHighestTopicId(1).build());

        assertThat(catalog.status(QueueId.of(1, 3))).isEqualTo(QueueStatus.PRESENT);
        assertThat(catalog.status(QueueId.of(1, 4))).isEqualTo(QueueStatus.UNKNOWN);
        assertThat(catalog.status(QueueId.of(2, 0))).isEqualTo(QueueStatus.UNKNOWN);
    }

    @Test
    void aTopicIsDeletedOnlyOnceAWholeListingLacksIt() {
        catalog.apply(page(1, 2, 3).setVersion(3).setHighestTopicId(3).build());

        catalog.beginListing();
        catalog.apply(page(2).build());
        catalog.beginListing();
        catalog.apply(page(1).build());
        assertThat(catalog.isDeleted(2)).isFalse();

        assertThat(catalog.apply(page(3).setVersion(4).setHighestTopicId(3).build()))
                .isTrue();
        assertThat(catalog.status(QueueId.of(2, 0))).isEqualTo(QueueStatus.DELETED);
        assertThat(catalog.isDeleted(1)).isFalse();
        assertThat(catalog.isDeleted(3)).isFalse();
    }

    @Test
    void anOutdatedListingDoesNotRemoveNewerTopics() {
        catalog.apply(page(1, 2).setVersion(2).setHighestTopicId(2).build());

        catalog.beginListing();
        catalog.apply(page(1).setVersion(1).setHighestTopicId(1).build());

        assertThat(catalog.status(QueueId.of(2, 0))).isEqualTo(QueueStatus.PRESENT);
    }

    private static CatalogPage.Builder page(int... topicIds) {
        CatalogPage.Builder page = CatalogPage.newBuilder();
        for (int id : topicIds) {
            page.addTopics(Topic.newBuilder()
                    .setId(id)
                    .addPlacements(Placement.newBuilder().setShard("s1").setCount(4))
                    .addPlacements(Placement.newBuilder()
                            .setShard("s2")
                            .setFirstQueue(4)
                            .setCount(4)));
        }
        return page;
    }
}

package io.keelmq.broker.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.Catalog.QueueStatus;
import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.batch.QueueId;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class CatalogFeedTest implements CatalogFeed.Listener {
    private final Catalog catalog = new Catalog();
    private final CatalogFeed feed = new CatalogFeed("s1", catalog, new Directory(), this);

    @Test
    void onlyThisShardsQueuesArePresent() {
        feed.apply(page(1).setVersion(1).setHighestTopicId(1).build());

        assertThat(catalog.view().status(QueueId.of(1, 3))).isEqualTo(QueueStatus.PRESENT);
        assertThat(catalog.view().status(QueueId.of(1, 4))).isEqualTo(QueueStatus.UNKNOWN);
        assertThat(catalog.view().status(QueueId.of(2, 0))).isEqualTo(QueueStatus.UNKNOWN);
    }

    @Test
    void aTopicIsDeletedOnlyOnceAWholeListingLacksIt() {
        feed.apply(page(1, 2, 3).setVersion(3).setHighestTopicId(3).build());

        feed.beginListing();
        feed.apply(page(2).build());
        feed.beginListing();
        feed.apply(page(1).build());
        assertThat(catalog.view().isDeleted(2)).isFalse();

        List<String> told = new ArrayList<>();
        catalog.onDeletion(() -> told.add("deletion"));
        Catalog.View before = catalog.view();
        feed.apply(page(3).setVersion(4).setHighestTopicId(3).build());
        assertThat(told).hasSize(1);
        assertThat(before.isDeleted(2)).isFalse();
        assertThat(catalog.view().status(QueueId.of(2, 0))).isEqualTo(QueueStatus.DELETED);
        assertThat(catalog.view().isDeleted(1)).isFalse();
        assertThat(catalog.view().isDeleted(3)).isFalse();
    }

    @Test
    void anOutdatedListingDoesNotRemoveNewerTopics() {
        feed.apply(page(1, 2).setVersion(2).setHighestTopicId(2).build());

        feed.beginListing();
        feed.apply(page(1).setVersion(1).setHighestTopicId(1).build());

        assertThat(catalog.view().status(QueueId.of(2, 0))).isEqualTo(QueueStatus.PRESENT);
    }

    @Test
    void aTopicThatCameAndWentUnheardIsADeletionTooButANewOneIsNot() {
        List<Long> told = new ArrayList<>();
        catalog.onDeletion(() -> told.add(catalog.view().version()));

        feed.apply(page(1).setVersion(1).setHighestTopicId(1).build());
        feed.apply(page(3).setVersion(4).setHighestTopicId(3).build());

        assertThat(told).containsExactly(4L);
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

    @Test
    void aForgottenIdIsNotADeletedTopicsUntilTheShardHasToldItsNames() {
        CatalogPage.Builder page = CatalogPage.newBuilder().setVersion(9).setHighestTopicId(100);
        feed.beginListing();
        feed.apply(page.clone()
                .addForgottenTopicIds(IdRange.newBuilder().setFirst(6).setLast(100))
                .build());
        assertThat(catalog.view().isDeleted(5)).isTrue();
        assertThat(catalog.view().isDeleted(6)).isFalse();

        feed.apply(page.setVersion(10).addTopics(Topic.newBuilder().setId(6)).build());
        assertThat(catalog.view().isDeleted(6)).isFalse();
        assertThat(catalog.view().isDeleted(7)).isTrue();
    }

    @Override
    public void onListingBegun() {}

    @Override
    public void onCatalog(List<Topic> changed, Set<Integer> deleted, boolean forgotten) {}
}

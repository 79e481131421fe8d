package io.keelmq.broker.cluster;

import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.metadata.Catalog.TopicInfo;
import io.keelmq.broker.core.metadata.IdRanges;
import io.keelmq.broker.core.metadata.TopicLimits;
import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.base.TopicRetention;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Gathers the nameserver's pages of topics, and applies each run of them to the catalog at once. Link thread. */
final class CatalogFeed {
    /** Takes the whole descriptions of this shard's topics. */
    interface Listener {
        void onListingBegun();

        /** {@code forgotten} says whether the nameserver may have forgotten topics that this shard holds. */
        void onCatalog(List<Topic> changed, Set<Integer> deleted, boolean forgotten);
    }

    private final String shard;
    private final Catalog catalog;
    private final Directory directory;
    private final Listener names;
    private final Map<Integer, TopicInfo> changed = new HashMap<>();
    private final Set<Integer> deleted = new HashSet<>();
    private final List<Topic> here = new ArrayList<>();
    private final List<Topic> described = new ArrayList<>();
    private boolean listing;

    CatalogFeed(String shard, Catalog catalog, Directory directory, Listener names) {
        this.directory = directory;
        this.names = names;
        this.shard = shard;
        this.catalog = catalog;
    }

    /** The pages that follow list every topic. */
    void beginListing() {
        changed.clear();
        deleted.clear();
        here.clear();
        described.clear();
        listing = true;
        names.onListingBegun();
    }

    void apply(CatalogPage page) {
        for (Topic topic : page.getTopicsList()) {
            int[] ranges = rangesHere(topic);
            String name = ranges.length == 0 ? null : topic.getName();
            if (name != null) {
                here.add(topic);
            }
            if (!topic.getName().isEmpty()) {
                described.add(topic);
            }
            changed.put(
                    topic.getId(),
                    new TopicInfo(
                            topic.getId(),
                            name,
                            ranges,
                            topic.getEarlierQueueCountsCount(),
                            name == null ? TopicLimits.NONE : limitsHere(topic),
                            !topic.getNoKeyIndex()));
        }
        deleted.addAll(page.getDeletedTopicIdsList());
        if (!page.hasVersion()) {
            return;
        }
        IdRanges forgotten = new IdRanges(page.getForgottenTopicIdsList().stream()
                .collect(Collectors.toMap(IdRange::getFirst, IdRange::getLast)));
        if (!forgotten.isEmpty()) {
            catalog.setForgotten(forgotten);
        }
        for (TopicInfo known : listing ? catalog.view().topics() : List.<TopicInfo>of()) {
            // A deposed nameserver's listing may be older than this catalog, and says nothing of the topics made since.
            if (known.id() <= page.getHighestTopicId()
                    && !changed.containsKey(known.id())
                    && !catalog.view().isForgotten(known.id())) {
                deleted.add(known.id());
            }
        }
        names.onCatalog(List.copyOf(here), Set.copyOf(deleted), !forgotten.isEmpty());
        catalog.update(changed.values(), deleted, page.getVersion(), page.getHighestTopicId());
        catalog.setForgotten(forgotten);
        directory.update(described, deleted, page.getVersion());
        described.clear();
        here.clear();
        changed.clear();
        deleted.clear();
        listing = false;
    }

    /** Each shard gets the share of the topic's size that it has of the queues. */
    private TopicLimits limitsHere(Topic topic) {
        if (!topic.hasRetention()) {
            return TopicLimits.NONE;
        }
        TopicRetention retention = topic.getRetention();
        if (retention.getPerQueue()) {
            return new TopicLimits(
                    retention.getAgeMillis(),
                    retention.getDropUnread(),
                    0,
                    Math.ceilDiv(retention.getMaxBytes(), topic.getQueues()),
                    retention.getCompact());
        }
        int queues = topic.getPlacementsList().stream()
                .filter(placement -> placement.getShard().equals(shard))
                .mapToInt(Placement::getCount)
                .sum();
        long share = (long) Math.ceil((double) retention.getMaxBytes() * queues / topic.getQueues());
        return new TopicLimits(retention.getAgeMillis(), retention.getDropUnread(), share, 0, retention.getCompact());
    }

    private int[] rangesHere(Topic topic) {
        return topic.getPlacementsList().stream()
                .filter(placement -> placement.getShard().equals(shard))
                .flatMapToInt(here -> IntStream.of(here.getFirstQueue(), here.getFirstQueue() + here.getCount()))
                .toArray();
    }
}

package io.keelmq.nameserver.route;

import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.catalog.CatalogCursor;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.WatchRequest;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;

/** One client's stream. Updates are made only when the client can take them, so a slow one gets fewer, not older. */
final class Watch implements Conversation<WatchRequest> {
    private static final int MAX_TOPICS = 2_000_000;
    private static final int MAX_PREFIXES = 10_000;
    private static final int MAX_UNANSWERED = 100_000;
    private static final int MAX_NAME_LENGTH = 255;
    private static final int HEAP_BYTES_PER_NAME = 96;

    /** A request, and how far its answer has come. */
    private static final class Lookup {
        final WatchRequest request;
        final boolean isUnasked;
        int topicsDone;
        int prefixesDone;
        String lastSent = "";

        Lookup(WatchRequest request, boolean isUnasked) {
            this.isUnasked = isUnasked;
            this.request = request;
        }
    }

    private final String clusterId;
    private final Catalog catalog;
    private final Caller caller;
    private final Outbox<RouteUpdate> outbox;
    private final Consumer<Watch> onClosed;
    private final Set<String> topics = new HashSet<>();
    private final Set<String> prefixes = new HashSet<>();
    private final Map<String, ShardRoute> unsentRoutes = new LinkedHashMap<>();
    private final Queue<Lookup> lookups = new ArrayDeque<>();
    private final CatalogCursor changes;
    private Permissions permissions;

    Watch(String clusterId, Catalog catalog, Caller caller, Outbox<RouteUpdate> outbox, Consumer<Watch> onClosed) {
        this.clusterId = clusterId;
        this.catalog = catalog;
        this.caller = caller;
        this.permissions = caller.permissions();
        this.outbox = outbox;
        this.onClosed = onClosed;
        this.changes = catalog.followChanges(this::concerns);
    }

    void open(Collection<ShardRoute> routes) {
        RouteUpdate.Builder first =
                RouteUpdate.newBuilder().setClusterId(clusterId).addAllShards(routes);
        caller.grants().ifPresent(first::setGrants);
        outbox.send(first.build());
    }

    /** Looks everything up again, unasked, for the topics that the client could not see before. */
    @Override
    public void permissionsChanged() {
        permissions = caller.permissions();
        caller.grants()
                .ifPresent(grants ->
                        outbox.send(RouteUpdate.newBuilder().setGrants(grants).build()));
        lookups.removeIf(lookup -> lookup.isUnasked);
        lookups.add(new Lookup(
                WatchRequest.newBuilder()
                        .addAllTopics(topics)
                        .addAllPrefixes(prefixes)
                        .build(),
                true));
        resume();
    }

    void routeChanged(ShardRoute route) {
        unsentRoutes.put(route.getName(), route);
        resume();
    }

    @Override
    public void receive(WatchRequest request) {
        if (request.getTopicsCount() > Limits.PAGE_SIZE || request.getPrefixesCount() > Limits.PAGE_SIZE) {
            throw new IllegalArgumentException("a watch request names more than " + Limits.PAGE_SIZE
                    + " topics or prefixes; send several requests");
        }
        // A name that is too long for any topic is answered, but not watched.
        remember(request.getTopicsList(), topics);
        remember(request.getPrefixesList(), prefixes);
        outbox.account().add(heapBytes(request));
        if (topics.size() > MAX_TOPICS || prefixes.size() > MAX_PREFIXES || lookups.size() >= MAX_UNANSWERED) {
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    "one client may watch " + MAX_TOPICS + " topics and " + MAX_PREFIXES + " prefixes, with "
                            + MAX_UNANSWERED + " requests unanswered; use wider prefixes or several clients");
        }
        lookups.add(new Lookup(request, false));
        resume();
    }

    @Override
    public void resume() {
        try {
            while (outbox.hasRoom() && !(unsentRoutes.isEmpty() && changes.isCurrent() && lookups.isEmpty())) {
                sendPage();
            }
        } catch (ProblemException problem) {
            outbox.fail(problem);
        }
    }

    @Override
    public void closed() {
        onClosed.accept(this);
    }

    private void sendPage() {
        RouteUpdate.Builder update = RouteUpdate.newBuilder().addAllShards(unsentRoutes.values());
        unsentRoutes.clear();
        CatalogPage.Builder page = CatalogPage.newBuilder();
        PageBudget budget = new PageBudget();
        changes.advance(page, budget);
        Lookup lookup = lookups.peek();
        boolean answered = changes.isCurrent() && lookup != null && continueLookup(lookup, page, budget);
        if (answered) {
            Lookup done = lookups.remove();
            outbox.account().subtract(done.isUnasked ? 0 : heapBytes(done.request));
            update.setAnsweredId(done.request.getId());
        }
        if (answered || page.getTopicsCount() + page.getDeletedTopicIdsCount() > 0) {
            if (changes.isCurrent() && (answered || lookup == null)) {
                catalog.stamp(page);
            }
            update.setCatalog(page);
        }
        if (update.hasCatalog() || update.getShardsCount() > 0) {
            outbox.send(update.setClusterId(clusterId).build());
        }
    }

    /** Returns whether the lookup is finished. */
    private boolean continueLookup(Lookup lookup, CatalogPage.Builder page, PageBudget budget) {
        for (; lookup.topicsDone < lookup.request.getTopicsCount(); lookup.topicsDone++) {
            Topic topic = catalog.find(lookup.request.getTopics(lookup.topicsDone));
            if (topic != null && permissions.seesTopic(topic.getName()) && !add(topic, page, budget)) {
                return false;
            }
        }
        for (; lookup.prefixesDone < lookup.request.getPrefixesCount(); lookup.prefixesDone++) {
            for (Topic topic : catalog.withPrefix(lookup.request.getPrefixes(lookup.prefixesDone), lookup.lastSent)) {
                if (permissions.allowsTopic(Action.CONSUME, topic.getName()) && !add(topic, page, budget)) {
                    return false;
                }
                lookup.lastSent = topic.getName();
            }
            lookup.lastSent = "";
        }
        return true;
    }

    private static boolean add(Topic topic, CatalogPage.Builder page, PageBudget budget) {
        if (budget.isSpent()) {
            return false;
        }
        page.addTopics(topic);
        budget.spend(topic);
        return true;
    }

    /** Prefixes are for reading, so they match only what the caller may consume. */
    private boolean concerns(Topic topic) {
        String name = topic.getName();
        return (topics.contains(name) && permissions.seesTopic(name))
                || (prefixes.stream().anyMatch(name::startsWith) && permissions.allowsTopic(Action.CONSUME, name));
    }

    private void remember(List<String> names, Set<String> watched) {
        for (String name : names) {
            if (name.length() <= MAX_NAME_LENGTH && watched.add(name)) {
                outbox.account().add(HEAP_BYTES_PER_NAME + name.length());
            }
        }
    }

    private static long heapBytes(WatchRequest request) {
        return request.getSerializedSize()
                + (1L + request.getTopicsCount() + request.getPrefixesCount()) * HEAP_BYTES_PER_NAME;
    }
}

package io.keelmq.nameserver.route;

import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.WatchRequest;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Every client's watch, and the routes that they are all sent. */
public final class Watches {
    private final String clusterId;
    private final Catalog catalog;
    private final Map<String, ShardRoute> routes = new TreeMap<>();
    private final Set<Watch> watches = new LinkedHashSet<>();

    public Watches(String clusterId, Catalog catalog) {
        this.clusterId = clusterId;
        this.catalog = catalog;
    }

    public Conversation<WatchRequest> open(Caller caller, Outbox<RouteUpdate> outbox) {
        Watch watch = new Watch(clusterId, catalog, caller, outbox, watches::remove);
        watches.add(watch);
        watch.open(routes.values());
        return watch;
    }

    /** Pushes a shard's route, if it differs from the last one. */
    public void publish(ShardRoute route) {
        if (!route.equals(routes.put(route.getName(), route))) {
            watches.forEach(watch -> watch.routeChanged(route));
        }
    }

    public void pushCatalog() {
        watches.forEach(Watch::resume);
    }
}

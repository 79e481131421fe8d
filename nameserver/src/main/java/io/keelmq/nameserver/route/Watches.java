package io.keelmq.nameserver.route;

import io.keelmq.nameserver.access.Caller;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.control.WatchRequest;
import io.keelmq.proto.wire.Names;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;

/** The watches of the clients that came by one listener, and the routes that they are all sent. */
public final class Watches {
    private final String clusterId;
    private final Catalog catalog;
    private final String listener;
    private final Map<String, ShardRoute> routes = new TreeMap<>();
    private final Set<Watch> watches = new LinkedHashSet<>();

    public Watches(String clusterId, Catalog catalog, String listener) {
        this.clusterId = clusterId;
        this.catalog = catalog;
        this.listener = listener;
    }

    public Conversation<WatchRequest> open(Caller caller, Outbox<RouteUpdate> outbox) {
        Watch watch = new Watch(clusterId, catalog, caller, outbox, watches::remove);
        watches.add(watch);
        watch.open(routes.values());
        return watch;
    }

    /** Pushes a shard's route, if it differs from the last one. */
    public void publish(Function<String, ShardRoute> routeByListener) {
        ShardRoute route = withoutUnreachable(routeByListener.apply(listener));
        if (!route.equals(routes.put(route.getName(), route))) {
            watches.forEach(watch -> watch.routeChanged(route));
        }
        if (route.getRemoved()) {
            routes.remove(route.getName());
        }
    }

    public void pushCatalog() {
        watches.forEach(Watch::resume);
    }

    /** A master that these clients cannot reach is none to them, and the reason ends up in their errors. */
    private ShardRoute withoutUnreachable(ShardRoute route) {
        ShardRoute.Builder reachable = route.toBuilder().clearBrokers();
        for (BrokerRoute broker : route.getBrokersList()) {
            if (!broker.getAddress().isEmpty()) {
                reachable.addBrokers(broker);
            } else if (broker.getName().equals(route.getMaster())) {
                reachable
                        .clearMaster()
                        .setNoMasterReason(broker.getName() + " leads it, but has no address for listener "
                                + Names.quote(listener)
                                + ", by which this client came; add one to that broker's 'listeners.advertise'");
            }
        }
        return reachable.build();
    }
}

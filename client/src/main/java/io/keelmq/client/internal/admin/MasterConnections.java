package io.keelmq.client.internal.admin;

import io.keelmq.client.UnavailableException;
import io.keelmq.client.internal.cluster.BrokerConnection;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.data.FindFence;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import java.util.HashMap;
import java.util.Map;

/** Connections to the shards' masters, for the length of one operation on one thread. */
final class MasterConnections implements AutoCloseable {
    private final Cluster cluster;
    private final Map<String, BrokerConnection> byAddress = new HashMap<>();

    MasterConnections(Cluster cluster) {
        this.cluster = cluster;
    }

    /** Asks whichever broker is the master, again if need be, so the request must be safe to repeat. */
    Response ask(String shard, Request.Builder request) {
        Deadline deadline = Deadline.after(cluster.requestTimeout());
        return deadline.retry("ask shard '" + shard + "'", () -> {
            BrokerRoute master = cluster.routes().master(shard);
            if (master == null) {
                throw new UnavailableException(cluster.routes().whyNoMaster(shard));
            }
            return askOnce(master, request, deadline);
        });
    }

    /** Asks one broker, which may be a slave. */
    Response askOnce(BrokerRoute broker, Request.Builder request, Deadline deadline) {
        String who = "the broker at " + broker.getAddress();
        BrokerConnection connection = deadline.await(connectionTo(broker).ready(), who);
        return deadline.await(connection.request(request.clone()), who);
    }

    /** Throws, naming the broker to upgrade, unless the shard can write the records of format level 2. */
    void requireLevelTwo(String shard) {
        ask(shard, Request.newBuilder().setFindFence(FindFence.getDefaultInstance()));
    }

    private BrokerConnection connectionTo(BrokerRoute master) {
        BrokerConnection connection = byAddress.get(master.getAddress());
        if (connection == null || connection.isClosed()) {
            connection = cluster.connect(master.getAddress(), cluster.nextLoop(), new BrokerConnection.Listener() {});
            byAddress.put(master.getAddress(), connection);
        }
        return connection;
    }

    @Override
    public void close() {
        byAddress.values().forEach(BrokerConnection::close);
    }
}

package io.keelmq.client.internal.cluster;

import io.keelmq.client.UnavailableException;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.data.FindFence;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Connections to the shards' masters, for callers that block. It is safe for many threads. */
public final class MasterConnections implements AutoCloseable {
    private final Cluster cluster;
    private final Map<String, BrokerConnection> byAddress = new ConcurrentHashMap<>();

    public MasterConnections(Cluster cluster) {
        this.cluster = cluster;
    }

    /** Asks whichever broker is the master, again if need be, so the request must be safe to repeat. */
    public Response ask(String shard, Request.Builder request) {
        return ask(shard, request, Deadline.after(cluster.requestTimeout()));
    }

    public Response ask(String shard, Request.Builder request, Deadline deadline) {
        return deadline.retry("ask shard '" + shard + "'", () -> askOnce(masterOf(shard), request, deadline));
    }

    /** Asks one broker, which may be a slave. */
    public Response askOnce(BrokerRoute broker, Request.Builder request, Deadline deadline) {
        return deadline.await(
                connectionTo(broker, deadline).request(request.clone()), "the broker at " + broker.getAddress());
    }

    /** One attempt to get a connection that is ready. */
    public BrokerConnection connectionTo(String shard, Deadline deadline) {
        return connectionTo(masterOf(shard), deadline);
    }

    private BrokerRoute masterOf(String shard) {
        BrokerRoute master = cluster.routes().master(shard);
        if (master == null) {
            throw new UnavailableException(cluster.routes().whyNoMaster(shard));
        }
        return master;
    }

    private BrokerConnection connectionTo(BrokerRoute broker, Deadline deadline) {
        BrokerConnection connection = byAddress.compute(
                broker.getAddress(),
                (address, known) -> known != null && !known.isClosed()
                        ? known
                        : cluster.connect(address, cluster.nextLoop(), new BrokerConnection.Listener() {}));
        return deadline.await(connection.ready(), "the broker at " + broker.getAddress());
    }

    /** Throws, naming the broker to upgrade, unless the shard can write the records of format level 2. */
    public void requireLevelTwo(String shard) {
        ask(shard, Request.newBuilder().setFindFence(FindFence.getDefaultInstance()));
    }

    @Override
    public void close() {
        byAddress.values().forEach(BrokerConnection::close);
    }
}

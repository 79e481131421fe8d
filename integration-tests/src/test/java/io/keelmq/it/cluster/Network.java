package io.keelmq.it.cluster;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * TCP proxies in front of a cluster's servers, with which a test cuts links.
 *
 * <p>A cut link behaves as a real one does: nothing crosses it, not even a close, and what was sent
 * meanwhile arrives when it heals. ZooKeeper's members talk to each other directly; freeze one instead.
 */
public final class Network implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Network.class);
    private static final String CLIENTS = "clients";

    private record Direction(String from, String to) {}

    private record Connection(String caller, String callee, Socket in, Socket out) {}

    private final Collection<Node> nodes;
    private final List<ServerSocket> listeners = new CopyOnWriteArrayList<>();
    private final Set<Connection> connections = ConcurrentHashMap.newKeySet();
    private final Set<Direction> blocked = new HashSet<>();

    Network(Collection<Node> nodes) {
        this.nodes = nodes;
    }

    /** Cuts a node off from every other server and from the clients. */
    public synchronized void isolate(Node node) {
        isolateFromServers(node);
        isolateFromClients(node);
    }

    /** Cuts a node off from every other server. Clients still reach it. */
    public synchronized void isolateFromServers(Node node) {
        nodes.forEach(other -> partition(node, other));
    }

    public synchronized void isolateFromClients(Node node) {
        blockToClients(node);
        blocked.add(new Direction(CLIENTS, node.name()));
    }

    /** Clients' requests still reach the node, and its answers are held back. */
    public synchronized void blockToClients(Node node) {
        blocked.add(new Direction(node.name(), CLIENTS));
    }

    public synchronized void partition(Node one, Node other) {
        block(one, other);
        block(other, one);
    }

    /** Holds back the bytes that flow one way, whichever side opened the connection. */
    public synchronized void block(Node from, Node to) {
        blocked.add(new Direction(from.name(), to.name()));
    }

    public synchronized void heal() {
        blocked.clear();
        notifyAll();
    }

    /** Heals just the links from and to one node. */
    public synchronized void heal(Node node) {
        blocked.removeIf(link -> link.from.equals(node.name()) || link.to.equals(node.name()));
        notifyAll();
    }

    /** Closes every connection from or to a node, and loses what was held back in them. */
    public void disconnect(Node node) {
        for (Connection connection : connections) {
            if (connection.caller.equals(node.name()) || connection.callee.equals(node.name())) {
                end(connection);
            }
        }
    }

    /** Opens a proxy to one of a node's ports and returns its address. */
    String proxy(Node node, int port) {
        try {
            ServerSocket listener = new ServerSocket(Ports.free(), 128, InetAddress.getLoopbackAddress());
            listeners.add(listener);
            spawn("proxy-" + node, () -> {
                while (!listener.isClosed()) {
                    Socket in = listener.accept();
                    spawn("proxy-to-" + node, () -> connect(in, node, port));
                }
            });
            return Ports.address(listener.getLocalPort());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        for (ServerSocket listener : listeners) {
            listener.close();
        }
        connections.forEach(this::end);
        heal();
    }

    private void connect(Socket in, Node callee, int port) throws IOException, InterruptedException {
        try (in) {
            String caller = SocketOwners.find(in.getPort(), in.getLocalPort(), nodes)
                    .map(Node::name)
                    .orElse(CLIENTS);
            Direction request = new Direction(caller, callee.name());
            awaitOpen(request);
            Socket out = new Socket(InetAddress.getLoopbackAddress(), port);
            Connection connection = new Connection(caller, callee.name(), in, out);
            connections.add(connection);
            spawn("proxy-from-" + callee, () -> pump(connection, out, in, new Direction(callee.name(), caller)));
            pump(connection, in, out, request);
        }
    }

    private void pump(Connection connection, Socket from, Socket to, Direction direction)
            throws IOException, InterruptedException {
        try {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[64 * 1024];
            for (int length; (length = from.getInputStream().read(buffer)) > 0; ) {
                awaitOpen(direction);
                to.getOutputStream().write(buffer, 0, length);
            }
        } finally {
            awaitOpen(direction);
            end(connection);
        }
    }

    private synchronized void awaitOpen(Direction direction) throws InterruptedException {
        while (blocked.contains(direction)) {
            wait();
        }
    }

    private void end(Connection connection) {
        connections.remove(connection);
        try {
            connection.in.close();
            connection.out.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private interface SocketWork {
        void run() throws IOException, InterruptedException;
    }

    private static void spawn(String name, SocketWork work) {
        Thread.ofPlatform().daemon().name(name).start(() -> {
            try {
                work.run();
            } catch (IOException | InterruptedException e) {
                LOG.trace("{} ended: {}", name, e.toString());
            }
        });
    }
}

package io.keelmq.client.internal.cluster;

import io.keelmq.client.ClosedException;
import io.keelmq.client.Consumer;
import io.keelmq.client.KeelException;
import io.keelmq.client.PollingConsumer;
import io.keelmq.client.Producer;
import io.keelmq.client.UnavailableException;
import io.keelmq.proto.login.Password;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Transport;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the parts of one client share: threads, the nameserver, the routes, and the way to brokers. */
public final class Cluster implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    private static final int MAX_EVENT_LOOPS = 4;
    private static final int RESOLVER_THREADS = 4;

    /** A part that buffers messages. */
    public interface Sender {
        /** Waits for the sends so far, and leaves their failures to be reported as usual. */
        void drain();
    }

    private final Duration connectTimeout;
    private final Duration requestTimeout;
    private final Meters meters;
    private final @Nullable Tracing tracing;
    private final Tls tls;
    private final EventLoopGroup loops;
    private final ThreadPoolExecutor resolver = threads("keelmq-resolver", RESOLVER_THREADS);
    private final RouteTable routes = new RouteTable();
    private final Thread exitHook = new Thread(this::flushProducers, "keelmq-exit");
    private final Nameservers nameservers;
    private final RouteStream routeStream;
    private final List<AutoCloseable> parts = new ArrayList<>();
    /** Its consumers are being stopped, and their handlers may still use all else. */
    private boolean closing;

    private boolean closed;

    private Cluster(
            List<Address> addresses,
            @Nullable Password password,
            Tls tls,
            Duration connectTimeout,
            Duration requestTimeout,
            Meters meters,
            @Nullable Tracing tracing) {
        this.tracing = tracing;
        this.tls = tls;
        this.connectTimeout = connectTimeout;
        this.requestTimeout = requestTimeout;
        this.meters = meters;
        loops = Transport.eventLoops(
                "keelmq-client", Math.min(MAX_EVENT_LOOPS, Runtime.getRuntime().availableProcessors()));
        nameservers = new Nameservers(addresses, password, tls, loops);
        routeStream = new RouteStream(nameservers, routes, loops.next(), connectTimeout);
    }

    /** Returns once the route table holds every shard. */
    public static Cluster connect(
            List<Address> addresses,
            @Nullable Password password,
            Tls tls,
            Duration connectTimeout,
            Duration requestTimeout,
            Meters meters,
            @Nullable Tracing tracing) {
        Cluster cluster = new Cluster(addresses, password, tls, connectTimeout, requestTimeout, meters, tracing);
        try {
            cluster.awaitNameserver(cluster.routeStream.start());
            unlessExiting(() -> Runtime.getRuntime().addShutdownHook(cluster.exitHook));
            return cluster;
        } catch (KeelException e) {
            cluster.close();
            throw e;
        }
    }

    /** A pool of daemon threads that start when there is work and end when there is none, so it needs no closing. */
    public static ThreadPoolExecutor threads(String name, int count) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                count, count, 10, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), new DefaultThreadFactory(name, true));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }

    public RouteTable routes() {
        return routes;
    }

    public Nameservers nameservers() {
        return nameservers;
    }

    public Meters meters() {
        return meters;
    }

    /** Null unless it is on. */
    public @Nullable Tracing tracing() {
        return tracing;
    }

    public Duration requestTimeout() {
        return requestTimeout;
    }

    /** The next of the client's event loops, in turn. */
    public EventLoop nextLoop() {
        return loops.next();
    }

    /**
     * Has these topics, and those with these prefixes, pushed from now on. The future completes, on an event loop,
     * when the route table is up to date: a topic that it then lacks does not exist. It waits as long as the
     * nameservers are down, so a caller that gives up should cancel it.
     */
    public CompletableFuture<Void> watch(Collection<String> topics, Collection<String> prefixes) {
        topics.forEach(Names::topic);
        return routeStream.watch(List.copyOf(topics), List.copyOf(prefixes));
    }

    /** As {@link #watch}, but blocks for up to the request timeout. */
    public void watchAndWait(Collection<String> topics, Collection<String> prefixes) {
        awaitNameserver(watch(topics, prefixes));
    }

    /** A topic's route. It blocks to ask the nameserver unless the route is known, and throws if there is none. */
    public TopicRoute topic(String name) {
        if (routes.topic(name) == null) {
            watchAndWait(List.of(name), List.of());
        }
        TopicRoute topic = routes.topic(name);
        if (topic == null) {
            throw routes.whyNoTopic(name);
        }
        return topic;
    }

    /** The failure for a wait on the nameserver that took too long. */
    public UnavailableException noNameserver(Duration waited) {
        return new UnavailableException("no active nameserver answered within " + Deadline.describe(waited) + " ("
                + routeStream.lastFailure() + "); check the nameservers and ZooKeeper");
    }

    /** Starts a new connection, resolving the host afresh: see {@link BrokerConnection#ready()}. */
    public BrokerConnection connect(String address, EventLoop loop, BrokerConnection.Listener listener) {
        BrokerConnection connection = new BrokerConnection(Address.parse(address), tls, loop, listener);
        connection.open(resolver, nameservers.clusterId(), nameservers.newLogin(), connectTimeout);
        return connection;
    }

    /** Closes the part along with the client, unless it is {@link #release released} before. */
    public <T extends AutoCloseable> T adopt(T part) {
        synchronized (parts) {
            if (!closed && !(closing && isGroupMember(part))) {
                parts.add(part);
                return part;
            }
        }
        closePart(part);
        throw new ClosedException("the client is closed");
    }

    public void release(AutoCloseable part) {
        synchronized (parts) {
            parts.remove(part);
        }
    }

    /** Group members stop first, since what they commit may rest on what their handlers still send. */
    @Override
    public void close() {
        List<AutoCloseable> members;
        synchronized (parts) {
            if (closing) {
                return;
            }
            closing = true;
            members = parts.stream().filter(Cluster::isGroupMember).toList();
        }
        members.forEach(Cluster::closePart);
        // A consumer whose own handler is calling stops only afterwards.
        CompletableFuture<?>[] stopping = members.stream()
                .filter(Consumer.class::isInstance)
                .map(consumer -> ((Consumer) consumer).stopped())
                .filter(stopped -> !stopped.isDone())
                .toArray(CompletableFuture<?>[]::new);
        if (stopping.length == 0) {
            closeTheRest();
        } else {
            CompletableFuture<?> unused =
                    CompletableFuture.allOf(stopping).whenComplete((done, failure) -> closePart(this::closeTheRest));
        }
    }

    private static boolean isGroupMember(AutoCloseable part) {
        return part instanceof Consumer || part instanceof PollingConsumer;
    }

    /** Throws, once all is closed, what a producer had to report. */
    private void closeTheRest() {
        List<AutoCloseable> open;
        synchronized (parts) {
            closed = true;
            open = new ArrayList<>(parts);
        }
        KeelException failedSends = null;
        for (int i = open.size() - 1; i >= 0; i--) {
            if (open.get(i) instanceof Producer producer) {
                try {
                    producer.close();
                } catch (KeelException e) {
                    if (failedSends == null) {
                        failedSends = e;
                    } else {
                        failedSends.addSuppressed(e);
                    }
                }
            } else {
                closePart(open.get(i));
            }
        }
        disconnect();
        if (failedSends != null) {
            throw failedSends;
        }
    }

    /** The threads are daemons, so nothing else waits for buffered sends. The application's own hooks may still send. */
    private void flushProducers() {
        List<AutoCloseable> open;
        synchronized (parts) {
            open = List.copyOf(parts);
        }
        for (AutoCloseable part : open) {
            if (part instanceof Sender sender) {
                sender.drain();
            }
        }
    }

    private static void unlessExiting(Runnable changeOfHooks) {
        try {
            changeOfHooks.run();
        } catch (IllegalStateException exiting) {
            LOG.debug("The process is ending already", exiting);
        }
    }

    private void disconnect() {
        unlessExiting(() -> Runtime.getRuntime().removeShutdownHook(exitHook));
        routeStream.close();
        nameservers.close();
        Transport.shutDown(loops);
        resolver.setKeepAliveTime(1, TimeUnit.MILLISECONDS);
    }

    private void awaitNameserver(CompletableFuture<Void> answered) {
        try {
            answered.get(requestTimeout.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw Failures.of(e);
        } catch (TimeoutException e) {
            throw noNameserver(requestTimeout);
        } catch (InterruptedException e) {
            throw Failures.interrupted(e);
        } finally {
            answered.cancel(false);
        }
    }

    private static void closePart(AutoCloseable part) {
        try {
            part.close();
        } catch (Exception e) {
            LOG.warn("Could not close {} cleanly", part, e);
        }
    }
}

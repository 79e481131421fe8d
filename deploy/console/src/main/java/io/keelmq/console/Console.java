package io.keelmq.console;

import io.javalin.Javalin;
import io.javalin.config.JavalinConfig;
import io.keelmq.client.KeelClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.Set;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.eclipse.jetty.server.AbstractConnectionFactory;
import org.eclipse.jetty.server.ConnectionFactory;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.jspecify.annotations.Nullable;

/** The console's web server. It starts whether or not the cluster is up. */
public final class Console implements AutoCloseable {
    private static final int MAX_THREADS = 32;
    private static final int MAX_CONNECTIONS = 500;
    private static final int MAX_FORM_BYTES = 1 << 20;

    /**
     * Where and to whom it is open.
     *
     * @param https its certificate, or null for plain HTTP
     * @param hosts the names by which browsers reach it, besides {@code localhost}, its own and IP addresses
     * @param insecure whether it may take secrets in plain HTTP off loopback
     * @param anonymous whether it may serve a cluster without authentication off loopback
     */
    public record Access(
            InetSocketAddress listen,
            @Nullable SSLContext https,
            Set<String> hosts,
            boolean insecure,
            boolean anonymous) {
        /** Plain HTTP on 127.0.0.1. Port 0 takes a free one. */
        public static Access loopback(int port) {
            return new Access(
                    new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), port), null, Set.of(), false, false);
        }

        boolean isLoopback() {
            return listen.getAddress().isLoopbackAddress();
        }
    }

    private final Access access;
    private final Sessions sessions;
    private final Javalin server;

    private Console(Access access, Sessions sessions, ServerSocketChannel port) {
        this.access = access;
        this.sessions = sessions;
        server = Javalin.start(config -> configure(config, port));
    }

    /**
     * Returns once it listens.
     *
     * @param cluster gives a new builder without credentials for each login
     * @throws IllegalArgumentException if it would be open to more than {@code access} allows
     */
    public static Console start(Access access, Supplier<KeelClient.Builder> cluster) throws IOException {
        if (!access.isLoopback() && access.https() == null && !access.insecure()) {
            throw new IllegalArgumentException(
                    access.listen().getHostString()
                            + " is open to the network, where secrets would be readable; give --https-certificate and --https-key, or --insecure");
        }
        Sessions sessions = new Sessions(cluster, access.isLoopback() || access.anonymous());
        try {
            sessions.checkIfReachable();
            return new Console(access, sessions, bind(access.listen()));
        } catch (IOException | RuntimeException e) {
            sessions.close();
            throw e;
        }
    }

    /** Apart from Javalin's start, which would log a port that is taken as an error. */
    private static ServerSocketChannel bind(InetSocketAddress address) throws IOException {
        ServerSocketChannel port = ServerSocketChannel.open();
        try {
            return port.bind(address);
        } catch (IOException e) {
            port.close();
            throw new IOException(
                    "the console cannot listen on " + address.getHostString() + ":" + address.getPort() + ": "
                            + e.getMessage(),
                    e);
        }
    }

    /** Such as {@code http://127.0.0.1:9880}. */
    public String url() {
        String host = access.listen().getAddress().isAnyLocalAddress()
                ? "127.0.0.1"
                : access.listen().getHostString();
        return (access.https() == null ? "http://" : "https://") + (host.contains(":") ? "[" + host + "]" : host) + ":"
                + server.port();
    }

    @Override
    public void close() {
        server.stop();
        sessions.close();
    }

    private void configure(JavalinConfig config, ServerSocketChannel port) {
        config.startup.showJavalinBanner = false;
        config.startup.showOldJavalinVersionWarning = false;
        config.startup.startupWatcherEnabled = false;
        config.http.maxRequestSize = MAX_FORM_BYTES;
        QueuedThreadPool threads = new QueuedThreadPool(MAX_THREADS, 2);
        threads.setName("keelmq-console");
        config.jetty.threadPool = threads;
        config.jetty.addConnector((jetty, _) -> connector(jetty, port));

        config.routes.before(new Guard(access));
        config.routes.get("/health/live", http -> http.result("live\n"));
        config.routes.get("/health/ready", http -> http.result("ready\n"));
        config.routes.get("/assets/{name}", new Assets());
        Routes routes = new Routes(config.routes, sessions);
        ClusterPages.addTo(routes);
        TopicPages.addTo(routes);
        MessagePages.addTo(routes);
        KeyPages.addTo(routes);
        SchedulePages.addTo(routes);
        TransactionPages.addTo(routes);
        ShardPages.addTo(routes);
        GroupPages.addTo(routes);
        DeadLetterPages.addTo(routes);
        UserPages.addTo(routes);
        routes.addNotFound();
    }

    private ServerConnector connector(Server jetty, ServerSocketChannel port) {
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        HttpConnectionFactory plain = new HttpConnectionFactory(http);
        ConnectionFactory[] protocols = {plain};
        if (access.https() instanceof SSLContext context) {
            SslContextFactory.Server tls = new SslContextFactory.Server();

            tls.setSslContext(context);
            // The guard checks the host.
            http.addCustomizer(new SecureRequestCustomizer(false));
            protocols = AbstractConnectionFactory.getFactories(tls, plain);
        }
        ServerConnector connector = new ServerConnector(jetty, 1, 1, protocols);
        connector.addBean(new NetworkConnectionLimit(MAX_CONNECTIONS, connector));
        try {
            connector.open(port);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return connector;
    }
}

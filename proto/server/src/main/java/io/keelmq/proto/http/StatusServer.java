package io.keelmq.proto.http;

import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Transport;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.jvm.JvmGcMetrics;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.core.instrument.binder.system.ProcessorMetrics;
import io.micrometer.core.instrument.binder.system.UptimeMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.HttpStatus;
import org.eclipse.jetty.io.Content;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.Callback;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.eclipse.jetty.util.thread.ScheduledExecutorScheduler;

/** Serves {@code /metrics} for Prometheus, {@code /health/live} and {@code /health/ready}. */
public final class StatusServer implements AutoCloseable {
    public static final Setting<Address> LISTEN = Setting.address(
            "http.listen", null, "Where to serve metrics and health checks; by default two ports above `listen`.");

    /** Beyond this the oldest connection is closed, since without logins there is no other way to choose. */
    private static final int MAX_CONNECTIONS = 256;

    private static final int MAX_THREADS = 4;
    private static final int IDLE_MILLIS = 10_000;

    private record Page(int status, String text) {}

    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Server jetty;
    private final Address address;
    private final JvmGcMetrics collections = new JvmGcMetrics();
    private final List<Runnable> refreshes = new CopyOnWriteArrayList<>();
    private volatile Supplier<Readiness> readiness = () -> Readiness.STARTING;

    private StatusServer(Address requested, String role, Tags identity) throws IOException {
        QueuedThreadPool threads = new QueuedThreadPool(MAX_THREADS, 2);
        threads.setName("keelmq-http");
        threads.setDaemon(true);
        threads.setReservedThreads(0);
        jetty = new Server(threads, new ScheduledExecutorScheduler("keelmq-http-timer", true), null);
        jetty.setHandler(new Pages());
        address = requested.withPort(listen(requested));
        metrics.config().commonTags(identity);
        describeProcess(role);
    }

    /**
     * Starts beside a server that listens on {@code main}. It is live at once, and not ready before {@link #readyWhen}
     * says so.
     *
     * @param labels keys and values, in turn, for every series
     */
    public static StatusServer start(Settings settings, Address main, String role, String... labels)
            throws IOException {
        return new StatusServer(settings.find(LISTEN).orElseGet(() -> main.neighbour(2)), role, Tags.of(labels));
    }

    /** Returns the port. */
    private int listen(Address requested) throws IOException {
        HttpConfiguration http = new HttpConfiguration();
        http.setSendServerVersion(false);
        http.setPersistentConnectionsEnabled(false);
        ServerConnector port = new ServerConnector(jetty, 0, 1, new HttpConnectionFactory(http));
        port.setHost(requested.resolve().getAddress().getHostAddress());
        port.setPort(requested.port());
        port.setIdleTimeout(IDLE_MILLIS);
        port.setAcceptQueueSize(4 * MAX_CONNECTIONS);
        port.addBean(new NewestConnections(MAX_CONNECTIONS));
        jetty.addConnector(port);
        try {
            jetty.start();
            return port.getLocalPort();
        } catch (Exception e) {
            close();
            throw Transport.cannotListen(requested, LISTEN.key(), e);
        }
    }

    private void describeProcess(String role) {
        String version = StatusServer.class.getPackage().getImplementationVersion();
        Gauge.builder("keelmq.server.info", () -> 1)
                .description("Always 1; the role is `broker`, `nameserver` or `zookeeper`.")
                .tags("role", role, "version", Objects.requireNonNullElse(version, "unknown"))
                .register(metrics);
        new MetricSet(metrics, "server")
                .flag(
                        "ready",
                        "1 while `/health/ready` answers 200.",
                        () -> readiness.get().isReady());
        Stream.of(
                        new JvmMemoryMetrics(),
                        collections,
                        new ProcessorMetrics(),
                        new UptimeMetrics(),
                        new FileDescriptorMetrics())
                .forEach(binder -> binder.bindTo(metrics));
    }

    public MeterRegistry metrics() {
        return metrics;
    }

    public Address address() {
        return address;
    }

    /** The supplier must not block. */
    public void readyWhen(Supplier<Readiness> judge) {
        readiness = judge;
    }

    /** For series that come and go. Refreshes run one at a time, and must not block. */
    public void beforeScrape(Runnable refresh) {
        refreshes.add(refresh);
    }

    private synchronized String scrape() {
        refreshes.forEach(Runnable::run);
        return metrics.scrape();
    }

    private Page page(String path) {
        return switch (path) {
            case "/metrics" -> new Page(HttpStatus.OK_200, scrape());
            case "/health/live" -> new Page(HttpStatus.OK_200, "live\n");
            case "/health/ready" -> {
                Readiness now = readiness.get();
                yield new Page(now.isReady() ? HttpStatus.OK_200 : HttpStatus.SERVICE_UNAVAILABLE_503, now + "\n");
            }
            default -> new Page(HttpStatus.NOT_FOUND_404, "try /metrics, /health/live or /health/ready\n");
        };
    }

    @Override
    public void close() {
        LifeCycle.stop(jetty);
        collections.close();
        metrics.close();
    }

    private final class Pages extends Handler.Abstract {
        @Override
        public boolean handle(Request request, Response response, Callback done) {
            Page page = page(Request.getPathInContext(request));
            response.setStatus(page.status());
            response.getHeaders().put(HttpHeader.CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8");
            Content.Sink.write(response, true, page.text(), done);
            return true;
        }
    }
}

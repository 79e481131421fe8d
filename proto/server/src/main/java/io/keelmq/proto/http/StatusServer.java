package io.keelmq.proto.http;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Transport;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;

/** Serves {@code /metrics} for Prometheus, {@code /health/live} and {@code /health/ready}. */
public final class StatusServer implements AutoCloseable {
    public static final Setting<Address> LISTEN = Setting.address(
            "http.listen", null, "Where to serve metrics and health checks; by default two ports above `listen`.");

    private static final int THREADS = 2;

    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ExecutorService threads =
            Executors.newFixedThreadPool(THREADS, new DefaultThreadFactory("keelmq-http", true));
    private final HttpServer server;
    private final Address address;
    private volatile BooleanSupplier ready = () -> false;

    private StatusServer(HttpServer server, Address requested) {
        this.server = server;
        this.address = requested.withPort(server.getAddress().getPort());
        new JvmMemoryMetrics().bindTo(metrics);
        new FileDescriptorMetrics().bindTo(metrics);
        server.createContext("/", this::answer);
        server.setExecutor(threads);
        server.start();
    }

    /** Starts beside a server that listens on {@code main}. It is not ready before {@link #readyWhen} says so. */
    public static StatusServer start(Settings settings, Address main) throws IOException {
        Address address = settings.find(LISTEN).orElseGet(() -> main.neighbour(2));
        try {
            return new StatusServer(HttpServer.create(address.resolve(), 0), address);
        } catch (IOException e) {
            throw Transport.cannotListen(address, LISTEN.key(), e);
        }
    }

    public MeterRegistry metrics() {
        return metrics;
    }

    public Address address() {
        return address;
    }

    public void readyWhen(BooleanSupplier condition) {
        ready = condition;
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            switch (exchange.getRequestURI().getPath()) {
                case "/metrics" -> reply(exchange, 200, metrics.scrape());
                case "/health/live" -> reply(exchange, 200, "live\n");
                case "/health/ready" -> {
                    boolean serving = ready.getAsBoolean();
                    reply(exchange, serving ? 200 : 503, serving ? "ready\n" : "not ready\n");
                }
                default -> reply(exchange, 404, "try /metrics, /health/live or /health/ready\n");
            }
        }
    }

    private static void reply(HttpExchange exchange, int status, String text) throws IOException {
        byte[] body = text.getBytes(StandardCharsets.UTF_8);
        boolean headOnly = exchange.getRequestMethod().equals("HEAD");
        exchange.getResponseHeaders().set("Content-Type", "text/plain; version=0.0.4; charset=utf-8");
        exchange.sendResponseHeaders(status, headOnly ? -1 : body.length);
        if (!headOnly) {
            exchange.getResponseBody().write(body);
        }
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
        metrics.close();
    }
}

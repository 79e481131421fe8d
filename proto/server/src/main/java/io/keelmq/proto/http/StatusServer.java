package io.keelmq.proto.http;

import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.http.Exchange.Page;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ConnectionLimit;
import io.keelmq.proto.wire.Transport;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.core.instrument.binder.system.FileDescriptorMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpServerCodec;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.function.BooleanSupplier;

/** Serves {@code /metrics} for Prometheus, {@code /health/live} and {@code /health/ready}. */
public final class StatusServer implements AutoCloseable {
    public static final Setting<Address> LISTEN = Setting.address(
            "http.listen", null, "Where to serve metrics and health checks; by default two ports above `listen`.");

    /** Nobody logs in here, so all are strangers, and the oldest makes way. */
    private static final int MAX_CONNECTIONS = 256;

    private final PrometheusMeterRegistry metrics = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final ConnectionLimit limit = new ConnectionLimit(0, MAX_CONNECTIONS);
    private final EventLoopGroup loop = Transport.eventLoops("keelmq-http", 1);
    private final Address address;
    private volatile BooleanSupplier ready = () -> false;

    private StatusServer(Address requested) throws IOException {
        ServerBootstrap server = Transport.server(loop).childHandler(new ChannelInitializer<>() {
            @Override
            protected void initChannel(Channel channel) {
                limit.enter(channel);
                channel.pipeline().addLast(new HttpServerCodec(), new Exchange(StatusServer.this::page));
            }
        });
        try {
            Channel listener = Transport.bind(server, requested, LISTEN.key());
            address = requested.withPort(((InetSocketAddress) listener.localAddress()).getPort());
        } catch (IOException e) {
            Transport.shutDown(loop);
            throw e;
        }
        new JvmMemoryMetrics().bindTo(metrics);
        new FileDescriptorMetrics().bindTo(metrics);
    }

    /** Starts beside a server that listens on {@code main}. It is not ready before {@link #readyWhen} says so. */
    public static StatusServer start(Settings settings, Address main) throws IOException {
        return new StatusServer(settings.find(LISTEN).orElseGet(() -> main.neighbour(2)));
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

    private Page page(String path) {
        return switch (path) {
            case "/metrics" -> new Page(HttpResponseStatus.OK, metrics.scrape());
            case "/health/live" -> new Page(HttpResponseStatus.OK, "live\n");
            case "/health/ready" ->
                ready.getAsBoolean()
                        ? new Page(HttpResponseStatus.OK, "ready\n")
                        : new Page(HttpResponseStatus.SERVICE_UNAVAILABLE, "not ready\n");
            default -> new Page(HttpResponseStatus.NOT_FOUND, "try /metrics, /health/live or /health/ready\n");
        };
    }

    @Override
    public void close() {
        Transport.shutDown(loop);
        metrics.close();
    }
}

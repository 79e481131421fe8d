package io.keelmq.proto.tls;

import io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.NettyServerBuilder;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Handshake;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ServerChannel;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.IdentityCipherSuiteFilter;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * TLS 1.3 with one process's certificate and authorities. A server's certificate must name the host that was dialled.
 * Whatever is wrong with the files raises an IllegalArgumentException of one line. Later handshakes use renewed files,
 * if those pass the same checks.
 */
public final class TlsContext implements Tls {
    public static final String PROTOCOL = "TLSv1.3";

    private static final long CLOSE_MILLIS = 100;
    private static final int MAX_WAITING_HANDSHAKES = 4096;

    /** A resumed session skips the checks of certificates, so it must not outlive one by much. */
    private static final int SESSION_SECONDS = 600;

    /** Signing takes milliseconds, which neither an event loop nor the log thread has to spare for strangers. */
    private static final Executor HANDSHAKES = handshakeThreads();

    private static final ApplicationProtocolConfig HTTP2 = new ApplicationProtocolConfig(
            ApplicationProtocolConfig.Protocol.ALPN,
            ApplicationProtocolConfig.SelectorFailureBehavior.NO_ADVERTISE,
            ApplicationProtocolConfig.SelectedListenerFailureBehavior.ACCEPT,
            "h2");

    private final Trust trust;
    private final @Nullable OwnKeys identity;
    private final boolean mutual;
    private final SSLContext jdk;
    private final Complaints complaints = new Complaints();

    private TlsContext(Trust trust, @Nullable OwnKeys identity, boolean mutual) {
        this.trust = trust;
        this.identity = identity;
        this.mutual = mutual;
        if (mutual && identity != null) {
            identity.requireClientUse();
        }
        try {
            jdk = SSLContext.getInstance("TLS");
            jdk.init(identity == null ? null : new KeyManager[] {identity}, new TrustManager[] {trust}, null);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this JVM has no TLS", e);
        }
        jdk.getServerSessionContext().setSessionTimeout(SESSION_SECONDS);
        jdk.getClientSessionContext().setSessionTimeout(SESSION_SECONDS);
    }

    /** Without a file of authorities it trusts the JVM's. */
    public static TlsContext forClient(@Nullable Path authorities) {
        return new TlsContext(Trust.in(authorities), null, false);
    }

    public static TlsContext forClient(@Nullable Path authorities, Path certificate, Path key) {
        return new TlsContext(Trust.in(authorities), new OwnKeys(certificate, key, any -> {}), true);
    }

    /**
     * Refuses a certificate that this server's peers, having the same authorities, would refuse.
     *
     * @param mutual whether clients must show a certificate; one that does is checked either way
     * @param hosts those by which peers are told to reach this server
     */
    public static TlsContext forServer(
            Path authorities, Path certificate, Path key, boolean mutual, List<String> hosts) {
        Trust trust = Trust.in(authorities);
        return new TlsContext(trust, new OwnKeys(certificate, key, identity -> check(identity, trust, hosts)), mutual);
    }

    private static void check(Identity identity, Trust trust, List<String> hosts) {
        try {
            // What the JDK passes for the key exchange of TLS 1.3.
            trust.checkServerTrusted(identity.chain(), "UNKNOWN");
        } catch (Trust.Refusal refusal) {
            throw identity.fault(refusal.reason());
        }
        for (String host : hosts) {
            if (!Certificates.isFor(identity.leaf(), host)) {
                throw identity.fault(Certificates.notFor(identity.leaf(), host));
            }
        }
    }

    /** For a web server, whose certificate only the browsers judge. */
    public static TlsContext forBrowsers(Path certificate, Path key) {
        return new TlsContext(Trust.in(null), new OwnKeys(certificate, key, any -> {}), false);
    }

    /** Mutual TLS among servers on these hosts, so that a user's certificate from the same authority is not enough. */
    public TlsContext among(List<String> hosts) {
        return new TlsContext(trust.withClientsFrom(hosts), identity, true);
    }

    @Override
    public void dial(Channel channel, Address server) {
        SSLEngine engine = jdk.createSSLEngine(server.host(), server.port());
        SSLParameters parameters = new SSLParameters(null, new String[] {PROTOCOL});
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        engine.setUseClientMode(true);
        engine.setSSLParameters(parameters);
        channel.pipeline().addLast(withDeadlines(new SslHandler(engine)), new Bursts(), new Explainer(complaints));
    }

    @Override
    public void accept(Channel channel) {
        SSLEngine engine = jdk.createSSLEngine();
        engine.setUseClientMode(false);
        engine.setEnabledProtocols(new String[] {PROTOCOL});
        if (mutual) {
            engine.setNeedClientAuth(true);
        } else {
            engine.setWantClientAuth(true);
        }
        SslHandler handler = withDeadlines(new SslHandler(engine, HANDSHAKES));
        channel.pipeline().addLast(new Gate(complaints), handler, new Bursts(), new Explainer(null));
    }

    @Override
    public NettyChannelBuilder grpcChannel(Address server) {
        // gRPC has the JDK verify the host.
        return GrpcResolver.channelTo(server).sslContext(forHttp2(true));
    }

    @Override
    public NettyServerBuilder grpcServer(InetSocketAddress listen) {
        return NettyServerBuilder.forAddress(listen).sslContext(forHttp2(false));
    }

    /** For a library that makes its own connections. */
    public SSLContext jdk() {
        return jdk;
    }

    public boolean isMutual() {
        return mutual;
    }

    private SslContext forHttp2(boolean client) {
        return new JdkSslContext(
                jdk,
                client,
                List.of(jdk.getDefaultSSLParameters().getCipherSuites()),
                IdentityCipherSuiteFilter.INSTANCE,
                HTTP2,
                mutual ? ClientAuth.REQUIRE : ClientAuth.OPTIONAL,
                new String[] {PROTOCOL},
                false);
    }

    @Override
    public ServerChannel grpcListener(ServerChannel listener) {
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                ((Channel) accepted).pipeline().addFirst(new Gate(complaints));
                context.fireChannelRead(accepted);
            }
        });
        return listener;
    }

    private static SslHandler withDeadlines(SslHandler handler) {
        handler.setHandshakeTimeoutMillis(Handshake.DEADLINE.toMillis());
        handler.setCloseNotifyFlushTimeoutMillis(CLOSE_MILLIS);
        return handler;
    }

    private static Executor handshakeThreads() {
        int threads = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                10,
                TimeUnit.SECONDS,
                new ArrayBlockingQueue<>(MAX_WAITING_HANDSHAKES),
                new DefaultThreadFactory("keelmq-tls", true));
        pool.allowCoreThreadTimeOut(true);
        return pool;
    }
}

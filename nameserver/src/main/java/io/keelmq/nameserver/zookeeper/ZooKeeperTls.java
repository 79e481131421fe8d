package io.keelmq.nameserver.zookeeper;

import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.apache.zookeeper.ClientCnxnSocketNetty;
import org.apache.zookeeper.Environment;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.client.ZKClientConfig;
import org.apache.zookeeper.server.NettyServerCnxnFactory;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.auth.ProviderRegistry;
import org.apache.zookeeper.server.auth.X509AuthenticationProvider;
import org.apache.zookeeper.server.quorum.QuorumPeer;
import org.jspecify.annotations.Nullable;

/**
 * Has ZooKeeper's client, server and ensemble use KeelMQ's certificates. ZooKeeper takes them only from classes that
 * it makes by name, so those are public, and a JVM has one certificate for each of the three.
 */
public final class ZooKeeperTls {
    private static final String CLIENT_PORT = "zookeeper.ssl.";
    private static final String ENSEMBLE_PORTS = "zookeeper.ssl.quorum.";
    private static final String SUPPLIER = "context.supplier.class";
    private static final String PROTOCOLS = "enabledProtocols";
    private static final String CERTIFICATE_PROVIDER = "zookeeper.authProvider.x509";

    private static volatile @Nullable SSLContext client;
    private static volatile @Nullable SSLContext server;
    private static volatile @Nullable SSLContext member;

    private ZooKeeperTls() {}

    static ZKClientConfig clientConfig(Tls tls) {
        ZKClientConfig config = new ZKClientConfig();
        if (tls instanceof TlsContext context) {
            client = context.jdk();
            config.setProperty(ZKClientConfig.SECURE_CLIENT, "true");
            config.setProperty(ZKClientConfig.ZOOKEEPER_CLIENT_CNXN_SOCKET, ClientCnxnSocketNetty.class.getName());
            config.setProperty(CLIENT_PORT + SUPPLIER, Client.class.getName());
            config.setProperty(CLIENT_PORT + "hostnameVerification", "true");
            if (System.getProperty(Environment.JAAS_CONF_KEY) == null) {
                // Even unused, SASL looks an IP address up in reverse, and that name is then the one verified.
                config.setProperty(ZKClientConfig.ENABLE_CLIENT_SASL_KEY, "false");
            }
            // An ensemble that is not ours may be older.
            config.setProperty(CLIENT_PORT + PROTOCOLS, TlsContext.PROTOCOL + ",TLSv1.2");
        }
        return config;
    }

    /** A factory to configure as secure. Unlike the plain one, it binds only when it is started. */
    static synchronized ServerCnxnFactory serverConnections(TlsContext tls) throws IOException {
        server = tls.jdk();
        System.setProperty(CLIENT_PORT + SUPPLIER, Server.class.getName());
        System.setProperty(CLIENT_PORT + PROTOCOLS, TlsContext.PROTOCOL);
        System.setProperty(CLIENT_PORT + "clientAuth", tls.isMutual() ? "need" : "none");
        System.setProperty(CERTIFICATE_PROVIDER, AlreadyVerified.class.getName());
        ProviderRegistry.addOrUpdateProvider(CERTIFICATE_PROVIDER);
        System.setProperty(ServerCnxnFactory.ZOOKEEPER_SERVER_CNXN_FACTORY, NettyServerCnxnFactory.class.getName());
        return ServerCnxnFactory.createFactory();
    }

    /** Members always show each other certificates, and each must name a host of the ensemble. */
    static void secure(QuorumPeer peer, TlsContext tls, List<Address> ensemble) {
        try {
            member = tls.among(ensemble.stream().map(Address::host).distinct().toList())
                    .jdk();
        } catch (IllegalArgumentException e) {
            throw new ConfigException("ensemble: " + e.getMessage(), e);
        }
        System.setProperty(ENSEMBLE_PORTS + SUPPLIER, Member.class.getName());
        System.setProperty(ENSEMBLE_PORTS + PROTOCOLS, TlsContext.PROTOCOL);
        System.setProperty(ENSEMBLE_PORTS + "clientAuth", "need");
        // ZooKeeper would want a caller's certificate to name the IP address that it calls from.
        System.setProperty(ENSEMBLE_PORTS + "clientHostnameVerification", "false");
        peer.setSslQuorum(true);
    }

    /** A nameserver's end. */
    public static final class Client implements Supplier<SSLContext> {
        @Override
        public SSLContext get() {
            return Objects.requireNonNull(client);
        }
    }

    /** The port that nameservers connect to. */
    public static final class Server implements Supplier<SSLContext> {
        @Override
        public SSLContext get() {
            return Objects.requireNonNull(server);
        }
    }

    /** Both ends of the ensemble's own connections. */
    public static final class Member implements Supplier<SSLContext> {
        @Override
        public SSLContext get() {
            return Objects.requireNonNull(member);
        }
    }

    /** ZooKeeper asks about a client's certificate again after the handshake. It earns no rights to znodes. */
    public static final class AlreadyVerified extends X509AuthenticationProvider {
        public AlreadyVerified() {
            super(null, null);
        }

        @Override
        public KeeperException.Code handleAuthentication(ServerCnxn connection, byte[] unused) {
            return KeeperException.Code.OK;
        }
    }
}

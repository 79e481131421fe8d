package io.keelmq.nameserver.zookeeper;

import io.keelmq.proto.wire.ClusterSecret;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.List;
import java.util.Map;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.server.ServerCnxn;
import org.apache.zookeeper.server.auth.DigestAuthenticationProvider;
import org.apache.zookeeper.server.auth.ProviderRegistry;

/**
 * Makes an {@link EmbeddedZooKeeper} serve only sessions that have the cluster secret; the digest scheme by itself
 * takes any password. ZooKeeper makes this class by its name and has one set of schemes for the whole JVM, which is
 * why it is public and its state static.
 */
public final class SessionCheck extends DigestAuthenticationProvider {
    private static final Map<String, String> PROPERTIES = Map.of(
            "zookeeper.authProvider.keelmq",
            SessionCheck.class.getName(),
            "zookeeper.enforce.auth.enabled",
            "true",
            "zookeeper.enforce.auth.schemes",
            ZnodeAccess.SCHEME);

    private static volatile List<String> logins = List.of();

    /** Holds for the servers that start before the result is closed. */
    static AutoCloseable require(ClusterSecret secret) {
        logins = ZnodeAccess.logins(secret);
        PROPERTIES.forEach(System::setProperty);
        ProviderRegistry.initialize();
        return () -> {
            PROPERTIES.keySet().forEach(System::clearProperty);
            ProviderRegistry.initialize();
        };
    }

    /** A wrong password earns no identity, but does not end the session: its other one may be right. */
    @Override
    public KeeperException.Code handleAuthentication(ServerCnxn connection, byte[] given) {
        boolean known =
                logins.stream().anyMatch(login -> MessageDigest.isEqual(given, login.getBytes(StandardCharsets.UTF_8)));
        return known ? super.handleAuthentication(connection, given) : KeeperException.Code.OK;
    }
}

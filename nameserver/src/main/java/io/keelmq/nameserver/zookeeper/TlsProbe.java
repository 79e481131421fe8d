package io.keelmq.nameserver.zookeeper;

import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.tls.TlsException;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.FrameDecoder;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;

/** Finds out whether TLS is why ZooKeeper cannot be reached, since its client keeps trying and tells nobody. */
final class TlsProbe {
    private static final int WAIT_MILLIS = 1_000;

    private TlsProbe() {}

    /** Throws if TLS stands in the way at every one of the servers. */
    static void check(ZooKeeperLocation location, Tls tls) throws IOException {
        List<String> obstacles = new ArrayList<>();
        for (Address server : Address.parseList(location.servers())) {
            String obstacle = tls instanceof TlsContext context ? withTls(server, context) : withoutTls(server);
            if (obstacle == null) {
                return;
            }
            obstacles.add(server + ": " + obstacle);
        }
        throw new IOException("cannot use ZooKeeper at " + String.join(", or at ", obstacles));
    }

    private static @Nullable String withTls(Address server, TlsContext tls) {
        try {
            shakeHands(server, tls);
            return null;
        } catch (IOException e) {
            TlsException failure = TlsException.behind(e);
            return failure == null ? null : failure.getMessage();
        }
    }

    private static @Nullable String withoutTls(Address server) {
        try {
            shakeHands(server, TlsContext.forClient(null));
        } catch (IOException e) {
            if (!(TlsException.behind(e) instanceof TlsException failure && failure.refusedCertificate())) {
                return null;
            }
        }
        return FrameDecoder.PEER_USES_TLS;
    }

    private static void shakeHands(Address server, TlsContext tls) throws IOException {
        try (Socket plain = new Socket()) {
            plain.connect(server.resolve(), WAIT_MILLIS);
            plain.setSoTimeout(WAIT_MILLIS);
            try (SSLSocket secured =
                    (SSLSocket) tls.jdk().getSocketFactory().createSocket(plain, server.host(), server.port(), true)) {
                secured.startHandshake();
                awaitVerdict(secured);
            }
        }
    }

    /** In TLS 1.3 a server judges the client's certificate after the client's handshake has ended. */
    private static void awaitVerdict(SSLSocket socket) throws IOException {
        try {
            int _ = socket.getInputStream().read();
        } catch (SocketTimeoutException noObjection) {
            // Closing would otherwise wait as long again, for the server's own farewell.
            socket.setSoTimeout(1);
        }
    }
}

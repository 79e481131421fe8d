package io.keelmq.it.reads;

import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stands between clients and a broker with a tiny receive buffer, so that the broker's writes end at odd places. */
final class NarrowRelay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(NarrowRelay.class);
    private static final int RECEIVE_BUFFER_BYTES = 4096;

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    NarrowRelay() throws IOException {}

    /** Starts relaying, and returns the address to give to clients. */
    String relayTo(String broker) {
        Thread.ofPlatform().daemon().start(() -> {
            while (!listener.isClosed()) {
                try {
                    join(listener.accept(), Address.parse(broker));
                } catch (IOException e) {
                    LOG.debug("No connection was relayed", e);
                }
            }
        });
        return listener.getInetAddress().getHostAddress() + ":" + listener.getLocalPort();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }

    private static void join(Socket client, Address address) throws IOException {
        Socket broker = new Socket();
        try {
            broker.setReceiveBufferSize(RECEIVE_BUFFER_BYTES);
            broker.setTcpNoDelay(true);
            client.setTcpNoDelay(true);
            broker.connect(address.resolve());
        } catch (IOException e) {
            client.close();
            throw e;
        }
        Thread.ofPlatform().daemon().start(() -> copy(client, broker));
        Thread.ofPlatform().daemon().start(() -> copy(broker, client));
    }

    private static void copy(Socket from, Socket to) {
        try (from;
                to) {
            from.getInputStream().transferTo(to.getOutputStream());
        } catch (IOException e) {
            LOG.debug("A relayed connection ended", e);
        }
    }
}

package io.keelmq.replication;

import io.keelmq.proto.replication.ReplicationMessage;
import io.netty.util.ReferenceCounted;
import java.nio.ByteBuffer;

/**
 * A connection between a slave and a master, which delivers in order until it breaks. No method calls back into
 * {@link Replication} before it returns.
 */
public interface PeerConnection {
    void send(ReplicationMessage message);

    /** Takes over the body, a {@code FileRegion} or a {@code ByteBuf}, and releases it. */
    void send(ReplicationMessage message, ReferenceCounted body, int length);

    /** Closes at once, and releases the bodies that have not left. */
    void close();

    /** Hears of connections, on the log thread. */
    interface Listener {
        /** The body is valid only during the call. */
        void onMessage(PeerConnection link, ReplicationMessage message, ByteBuffer body);

        void onClosed(PeerConnection link, String reason);
    }

    interface Dialer {
        /** Starts to connect. The link takes its first message at once, and is reported closed if connecting fails. */
        PeerConnection dial(String address);
    }
}

package io.keelmq.proto.tls;

import io.netty.channel.Channel;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs failed handshakes, rarely enough that a peer that keeps trying cannot fill the log. */
final class Complaints {
    private static final Logger LOG = LoggerFactory.getLogger(Tls.class);
    private static final long SAME_REASON_NANOS = TimeUnit.MINUTES.toNanos(1);
    private static final long OTHER_REASON_NANOS = TimeUnit.SECONDS.toNanos(1);

    private String lastReason = "";
    private long lastNanos = System.nanoTime() - SAME_REASON_NANOS;

    void about(Channel channel, String reason) {
        String line = "No TLS connection between {} here and {}: {}";
        if (isDue(reason)) {
            LOG.warn(line, channel.localAddress(), channel.remoteAddress(), reason);
        } else {
            LOG.debug(line, channel.localAddress(), channel.remoteAddress(), reason);
        }
    }

    private synchronized boolean isDue(String reason) {
        long now = System.nanoTime();
        if (now - lastNanos < (reason.equals(lastReason) ? SAME_REASON_NANOS : OTHER_REASON_NANOS)) {
            return false;
        }
        lastReason = reason;
        lastNanos = now;
        return true;
    }
}

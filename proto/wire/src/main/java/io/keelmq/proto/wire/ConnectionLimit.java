package io.keelmq.proto.wire;

import com.sun.management.UnixOperatingSystemMXBean;
import io.keelmq.proto.base.ProblemCode;
import io.netty.channel.Channel;
import java.lang.management.ManagementFactory;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Bounds a port's connections, from any thread. Strangers, who have not finished the handshake, are counted apart, and
 * the oldest makes way for the newest. So silent sockets, however many, keep nobody out.
 */
public final class ConnectionLimit {
    private static final int HEAP_BYTES_PER_CONNECTION = 64 * 1024;
    /** For the log, the index and the other ports. */
    private static final int SPARE_DESCRIPTORS = 1024;

    private static final int MIN_CONNECTIONS = 128;
    private static final int MAX_CONNECTIONS = 100_000;

    private final int maxMembers;
    private final int maxStrangers;
    private final Set<Channel> members = new HashSet<>();
    private final Set<Channel> strangers = new LinkedHashSet<>();

    public ConnectionLimit(int maxMembers, int maxStrangers) {
        this.maxMembers = maxMembers;
        this.maxStrangers = maxStrangers;
    }

    /** For a server's main port: as many as its heap and its limit on open files allow, and half as many strangers. */
    public static ConnectionLimit forThisProcess() {
        long allowed = Math.min(MAX_CONNECTIONS, Runtime.getRuntime().maxMemory() / HEAP_BYTES_PER_CONNECTION);
        if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix) {
            allowed = Math.min(allowed, (unix.getMaxFileDescriptorCount() - SPARE_DESCRIPTORS) / 3 * 2);
        }
        int maxMembers = (int) Math.max(MIN_CONNECTIONS, allowed);
        return new ConnectionLimit(maxMembers, maxMembers / 2);
    }

    /** Counts a new connection as a stranger, until it is admitted or closes. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void enter(Channel channel) {
        Channel displaced = addStranger(channel);
        channel.closeFuture().addListener(closed -> leave(channel));
        if (displaced != null) {
            displaced.close();
        }
    }

    /**
     * Counts a connection whose handshake has succeeded. It does no harm to repeat this.
     *
     * @throws ProblemException if there is no room for it
     */
    public synchronized void admit(Channel channel) {
        checkRoomFor(channel);
        admitRegardless(channel);
    }

    /** The first half of {@link #admit}, for a port that must refuse before it knows who is calling. */
    public synchronized void checkRoomFor(Channel channel) {
        if (members.size() >= maxMembers && !members.contains(channel)) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    "the server has its limit of " + maxMembers + " connections on this port; close some, or give it"
                            + " more heap and open files");
        }
    }

    /** The second half of {@link #admit}. */
    public synchronized void admitRegardless(Channel channel) {
        if (strangers.remove(channel)) {
            members.add(channel);
        }
    }

    public synchronized boolean isStranger(Channel channel) {
        return strangers.contains(channel);
    }

    private synchronized @Nullable Channel addStranger(Channel channel) {
        strangers.add(channel);
        if (strangers.size() <= maxStrangers) {
            return null;
        }
        Iterator<Channel> byAge = strangers.iterator();
        Channel oldest = byAge.next();
        byAge.remove();
        return oldest;
    }

    private synchronized void leave(Channel channel) {
        strangers.remove(channel);
        members.remove(channel);
    }
}

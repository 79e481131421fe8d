package io.keelmq.client.internal.cluster;

import com.google.protobuf.ByteString;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.AbstractStub;
import io.keelmq.client.ClosedException;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Handshake;
import io.netty.channel.EventLoopGroup;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The channel to the nameserver that is believed to be active. The {@link RouteStream} alone moves it, when that
 * nameserver fails, falls silent or steps down. That ends every call on the old channel, so other callers simply try
 * again on {@link #channel()}.
 */
public final class Nameservers {
    private final List<Address> addresses;
    private final EventLoopGroup loops;
    private final Tls tls;
    private volatile String clusterId = "";
    private volatile Credentials credentials;
    private Address address;
    private int turn;
    private boolean followedHint;
    private @Nullable ManagedChannel channel;
    private boolean closed;

    Nameservers(List<Address> addresses, Credentials credentials, Tls tls, EventLoopGroup loops) {
        this.tls = tls;
        this.addresses = addresses;
        this.credentials = credentials;
        this.loops = loops;
        address = addresses.get(0);
    }

    /**
     * A channel for one call or stream. Its observers run on an event loop.
     *
     * @throws ClosedException once the client is closed
     */
    public synchronized Channel channel() {
        if (closed) {
            throw new ClosedException("the client is closed");
        }
        if (channel == null) {
            // A new channel resolves the host again, and has none of gRPC's long back-off.
            channel = tls.grpcChannel(address)
                    .eventLoopGroup(loops)
                    .directExecutor()
                    .proxyDetector(target -> null)
                    .disableServiceConfigLookUp()
                    .disableRetry()
                    .build();
        }
        return ClientInterceptors.intercept(channel, Handshake.interceptor(hello()));
    }

    /** Makes a blocking call, and repeats it through a failover. {@code action} completes "could not ...". */
    public <S extends AbstractStub<S>, T> T call(
            String action, Deadline deadline, Function<Channel, S> newStub, Function<S, T> call) {
        return deadline.retry(action, () -> {
            try {
                return call.apply(
                        newStub.apply(channel()).withDeadlineAfter(deadline.remainingNanos(), TimeUnit.NANOSECONDS));
            } catch (StatusRuntimeException e) {
                throw Failures.of(e);
            }
        });
    }

    /** What this client opens with, at any server. */
    Hello hello() {
        return Handshake.hello(clusterId, credentials);
    }

    String user() {
        return credentials.getUser();
    }

    void useTicket(ByteString ticket) {
        credentials = credentials.toBuilder().setTicket(ticket).build();
    }

    void joined(String clusterId) {
        this.clusterId = clusterId;
    }

    synchronized Address address() {
        return address;
    }

    int count() {
        return addresses.size();
    }

    /** Leaves this nameserver for the one it named, or else the next. Hints never keep the others from their turn. */
    void moveOn(Problem problem) {
        ManagedChannel left;
        synchronized (this) {
            followedHint = !followedHint && !problem.getActiveAddress().isEmpty();
            if (followedHint) {
                address = Address.parse(problem.getActiveAddress());
            } else {
                turn = (turn + 1) % addresses.size();
                if (problem.getActiveAddress().isEmpty() && addresses.get(turn).equals(address)) {
                    // A hint led here ahead of its turn. If it hangs, asking again would cost a second timeout.
                    turn = (turn + 1) % addresses.size();
                }
                address = addresses.get(turn);
            }
            left = channel;
            channel = null;
        }
        if (left != null) {
            left.shutdownNow();
        }
    }

    void close() {
        ManagedChannel left;
        synchronized (this) {
            closed = true;
            left = channel;
        }
        if (left != null) {
            try {
                // The channel needs the event loops to wind down, and they stop next.
                left.shutdownNow().awaitTermination(2, TimeUnit.SECONDS);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
        }
    }
}

package io.keelmq.client.internal.cluster;

import com.google.protobuf.InvalidProtocolBufferException;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.Ping;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Welcome;
import io.keelmq.proto.login.ScramClient;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Transport;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.EventLoop;
import io.netty.channel.SimpleChannelInboundHandler;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One connection to a broker, never reopened. It closes itself when the broker stops answering pings.
 *
 * <p>Any thread may call it. Futures complete, and the listener runs, on its event loop, in the order of the frames.
 * Futures fail with a {@link ProblemException}.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class BrokerConnection {
    private static final Logger LOG = LoggerFactory.getLogger(BrokerConnection.class);
    /** Silence is counted in ticks, not by the clock, so that a pause of this process is not blamed on the peer. */
    private static final Duration TICK = Duration.ofSeconds(1);

    private static final int FROZEN_TICKS = 5;

    /** Hears what no request asked for. It must not block. */
    public interface Listener {
        /** The body is released when this returns, unless it is retained. */
        default void onPush(Response response, ByteBuf body) {}

        /** Called once, after every unanswered request has failed, unless the connection never became ready. */
        default void onClose(Problem cause) {}
    }

    private final Address address;
    private final Tls tls;
    private final EventLoop loop;
    private final Listener listener;
    private final CompletableFuture<BrokerConnection> ready = new CompletableFuture<>();
    private final Map<Long, CompletableFuture<Response>> unanswered = new LinkedHashMap<>();
    private volatile Welcome welcome = Welcome.getDefaultInstance();
    private volatile @Nullable Problem closeCause;
    private @Nullable Channel channel;
    private @Nullable Future<?> timer;
    private long lastId;
    private int silentTicks;

    BrokerConnection(Address address, Tls tls, EventLoop loop, Listener listener) {
        this.address = address;
        this.tls = tls;
        this.loop = loop;
        this.listener = listener;
    }

    /** Completes once the broker has welcomed this client. Requests made earlier fail. */
    public CompletableFuture<BrokerConnection> ready() {
        return ready;
    }

    public Welcome welcome() {
        return welcome;
    }

    public boolean isClosed() {
        return closeCause != null;
    }

    /** Sends a request, giving it an id. A response that is a problem fails the future. */
    public CompletableFuture<Response> request(Request.Builder request) {
        return request(request, Unpooled.EMPTY_BUFFER);
    }

    /** As {@link #request(Request.Builder)}, with a body that this connection releases. */
    public CompletableFuture<Response> request(Request.Builder request, ByteBuf body) {
        CompletableFuture<Response> response = new CompletableFuture<>();
        if (!onLoop(() -> write(request, body, response))) {
            body.release();
            response.completeExceptionally(ProblemException.permanent(ProblemCode.UNAVAILABLE, "the client is closed"));
        }
        return response;
    }

    /** Sends a request that asks for no response. If the connection has closed, the listener hears of that instead. */
    public void send(Request.Builder request) {
        onLoop(() -> {
            if (channel != null) {
                Frames.send(channel, request.build());
            }
        });
    }

    public void close() {
        onLoop(() -> lose("this client left it"));
    }

    void open(Executor resolver, String clusterId, @Nullable ScramClient login, Duration timeout) {
        BrokerHandshake hello = new BrokerHandshake(clusterId, login, this::request);
        onLoop(() -> timer = loop.schedule(
                () -> lose("no answer within " + Deadline.describe(timeout)), timeout.toNanos(), TimeUnit.NANOSECONDS));
        resolver.execute(() -> {
            try {
                InetSocketAddress resolved = address.resolve();
                onLoop(() -> connect(resolved, hello));
            } catch (UnknownHostException e) {
                onLoop(() -> lose(Failures.describe(e)));
            }
        });
    }

    private void connect(InetSocketAddress resolved, BrokerHandshake hello) {
        if (isClosed()) {
            return;
        }
        ChannelFuture connecting = Transport.client(loop)
                .handler(new ChannelInitializer<>() {
                    @Override
                    protected void initChannel(Channel opened) {
                        tls.dial(opened, address);
                        opened.pipeline().addLast(new FrameDecoder(), new Inbound());
                    }
                })
                .connect(resolved);
        channel = connecting.channel();
        connecting.addListener(done -> onLoop(() -> {
            if (done.isSuccess()) {
                greet(hello);
            } else {
                lose(Failures.describe(done.cause()));
            }
        }));
    }

    private void greet(BrokerHandshake hello) {
        hello.run(loop).whenComplete((answer, failure) -> {
            if (failure != null) {
                shut(Failures.problemOf(failure));
                return;
            }
            welcome = answer;
            stopTimer();
            timer = loop.scheduleWithFixedDelay(this::tick, TICK.toMillis(), TICK.toMillis(), TimeUnit.MILLISECONDS);
            ready.complete(this);
        });
    }

    private void write(Request.Builder request, ByteBuf body, CompletableFuture<Response> response) {
        Channel open = channel;
        if (open == null || !open.isActive()) {
            body.release();
            response.completeExceptionally(
                    ProblemException.retriable(ProblemCode.UNAVAILABLE, "not connected to the broker at " + address));
            return;
        }
        unanswered.put(++lastId, response);
        ByteBuf head = Frames.head(open.alloc(), request.setId(lastId).build(), body.readableBytes());
        open.write(head, open.voidPromise());
        open.writeAndFlush(body, open.voidPromise());
    }

    private void receive(Response response, ByteBuf body) {
        if (response.getId() == 0) {
            if (response.hasProblem()) {
                shut(response.getProblem());
            } else {
                listener.onPush(response, body);
            }
            return;
        }
        CompletableFuture<Response> request = unanswered.remove(response.getId());
        if (request == null) {
            lose("it answered request " + response.getId() + ", which is not waiting");
        } else if (response.hasProblem()) {
            request.completeExceptionally(new ProblemException(response.getProblem()));
        } else {
            request.complete(response);
        }
    }

    private void tick() {
        silentTicks++;
        if (silentTicks == 2) {
            request(Request.newBuilder().setPing(Ping.getDefaultInstance()));
        } else if (silentTicks > FROZEN_TICKS) {
            lose("it was silent for " + Deadline.describe(TICK.multipliedBy(FROZEN_TICKS)));
        }
    }

    private void lose(String reason) {
        String what = ready.isDone() ? "lost the broker at " : "cannot reach the broker at ";
        shut(ProblemException.retriable(ProblemCode.UNAVAILABLE, what + address + ": " + reason)
                .problem());
    }

    private void shut(Problem cause) {
        if (isClosed()) {
            return;
        }
        closeCause = cause;
        LOG.debug("Closing the connection to {}: {}", address, cause.getMessage());
        stopTimer();
        Channel open = channel;
        channel = null;
        if (open != null && open.isRegistered()) {
            open.close();
        }
        boolean wasReady = !ready.completeExceptionally(new ProblemException(cause));
        ProblemException lost =
                new ProblemException(cause.toBuilder().setOutcomeUnknown(true).build());
        List<CompletableFuture<Response>> requests = new ArrayList<>(unanswered.values());
        unanswered.clear();
        requests.forEach(request -> request.completeExceptionally(lost));
        if (wasReady) {
            listener.onClose(cause);
        }
    }

    private void stopTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }

    /** False if the client has stopped its event loops, which closed this connection. */
    private boolean onLoop(Runnable task) {
        if (loop.inEventLoop()) {
            task.run();
            return true;
        }
        try {
            loop.execute(task);
            return true;
        } catch (RejectedExecutionException stopped) {
            return false;
        }
    }

    private final class Inbound extends SimpleChannelInboundHandler<Frame> {
        /** No frame may follow one that could not be handled. */
        private @Nullable String failure;

        @Override
        protected void channelRead0(ChannelHandlerContext context, Frame frame) throws InvalidProtocolBufferException {
            if (failure == null && !isClosed()) {
                receive(frame.header(Response.parser()), frame.body());
            }
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext context) {
            silentTicks = 0;
        }

        @Override
        public void channelInactive(ChannelHandlerContext context) {
            lose(failure != null ? failure : "it closed the connection");
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
            LOG.debug("The connection to {} failed", address, cause);
            String reason = failure != null ? failure : Failures.describe(cause);
            failure = reason;
            // A write fails inside request(), whose caller does not expect its other requests to fail under it.
            loop.execute(() -> lose(reason));
        }
    }
}

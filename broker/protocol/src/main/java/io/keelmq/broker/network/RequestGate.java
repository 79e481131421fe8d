package io.keelmq.broker.network;

import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides when a connection's next frame may begin, and ends the connection if a frame takes too long. A frame waits
 * while the connection is over its budget, while it leaves its answers unread, and for {@link RequestMemory}.
 * A send also waits while its user is over its quota. It does so unread, and so holds no memory that others need.
 */
@SuppressWarnings("FutureReturnValueIgnored")
public final class RequestGate implements FrameDecoder.FrameGate {
    static final Duration FRAME_DEADLINE = Duration.ofSeconds(30);
    static final Duration TICK = Duration.ofMillis(250);

    private static final long DEADLINE_TICKS = FRAME_DEADLINE.dividedBy(TICK);
    /** A frame that keeps a smaller one waiting must arrive at a pace that would take this long. */
    private static final long HURRIED_TICKS = 8;
    /** What every connection may hold without asking, so that pings, credit and commits never stand in line. */
    private static final int OWN_BYTES = Limits.MAX_HELLO_BYTES;

    private static final int MAX_UNHEEDED_REQUESTS = 64;

    /** The budget: the memory that a connection's unanswered writes may take. */
    private static final long BUDGET_BYTES = 32L << 20;

    /** What a write costs beside its bytes. */
    private static final int WRITE_BYTES = 2048;

    private final Channel channel;
    private final FrameDecoder decoder;
    private final RequestMemory memory;

    private final QuotaPacer sends;

    private RequestMemory.@Nullable Ticket ticket;
    private long unansweredBytes;
    private int reservedBytes;
    private int unheededRequests;

    // The frame that is arriving, if its size is not 0.
    private int arrivingBytes;
    private int missingAtLastTick;
    private int ticks;
    private boolean ticking;

    /** {@code signOfLife} runs every second while the quota holds sends back. */
    public RequestGate(Channel channel, FrameDecoder decoder, RequestMemory memory, Runnable signOfLife) {
        this.channel = channel;
        this.decoder = decoder;
        this.memory = memory;

        this.sends = new QuotaPacer(channel, decoder::resume, signOfLife);
    }

    public void onWrite(int bytes) {
        assert channel.eventLoop().inEventLoop();
        unansweredBytes += bytes + WRITE_BYTES;
        memory.take(bytes + WRITE_BYTES);
    }

    /** A request now holds this much more memory, which the caller must include in {@link #onAnswered}. */
    public void onGrowth(int bytes) {
        unansweredBytes += bytes;
        memory.take(bytes);
    }

    public void onAnswered(int bytes) {
        assert channel.eventLoop().inEventLoop();
        unansweredBytes -= bytes + WRITE_BYTES;
        memory.giveBack(bytes + WRITE_BYTES);
        decoder.resume();
    }

    /** For how long the quota holds the next send back. */
    public int sendPauseMillis() {
        return sends.pauseMillis();
    }

    /** Null sets no limit. */
    public void limitSendsTo(@Nullable RateLimiter rate) {
        sends.follow(rate);
    }

    @Override
    public boolean mayBegin(int frameBytes, boolean arrived) {
        int sendBytes = decoder.nextSendBytes();
        if (reservedBytes == 0) {
            if (ticket != null || (sendBytes > 0 && sends.isPaused()) || !hasBudget() || !readsItsAnswers()) {
                return false;
            }
            if (!arrived && frameBytes > OWN_BYTES && !reserve(frameBytes)) {
                return false;
            }
        }
        if (sendBytes > 0) {
            sends.charge(sendBytes);
        }
        if (!arrived) {
            arrivingBytes = frameBytes;
            ticks = 0;
            scheduleTick();
        }
        return true;
    }

    /** If the frame was a write, the budget has taken its bytes over by now. */
    @Override
    public void onEnd() {
        arrivingBytes = 0;
        if (reservedBytes > 0) {
            memory.giveBack(reservedBytes);
            reservedBytes = 0;
        }
    }

    /** Once the channel has closed, or is about to. */
    public void close() {
        decoder.discard();
        if (ticket != null) {
            memory.cancel(ticket);
            ticket = null;
        }
        onEnd();
    }

    /** While the whole broker is short of memory a connection may have one write, so it waits only for its own answer. */
    private boolean hasBudget() {
        return unansweredBytes == 0 || (unansweredBytes < BUDGET_BYTES && !memory.isSpent());
    }

    private boolean reserve(int bytes) {
        if (memory.tryReserve(bytes)) {
            reservedBytes = bytes;
            return true;
        }
        ticket = memory.waitFor(bytes, () -> {
            if (!channel.eventLoop().isShuttingDown()) {
                channel.eventLoop().execute(() -> onGranted(bytes));
            }
        });
        return false;
    }

    private void onGranted(int bytes) {
        if (ticket == null) {
            memory.giveBack(bytes);
        } else {
            ticket = null;
            reservedBytes = bytes;
            decoder.resume();
        }
    }

    /** After some requests behind a full socket, the next waits until all that was written before it has left. */
    private boolean readsItsAnswers() {
        if (unheededRequests > MAX_UNHEEDED_REQUESTS) {
            return false;
        }
        if (channel.bytesBeforeUnwritable() >= channel.config().getWriteBufferHighWaterMark()) {
            unheededRequests = 0;
        } else if (++unheededRequests > MAX_UNHEEDED_REQUESTS) {
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER)
                    .addListener(_ -> channel.eventLoop().execute(() -> {
                        unheededRequests = 0;
                        decoder.resume();
                    }));
            return false;
        }
        return true;
    }

    /** One timer serves frame after frame, so a stream of them schedules next to nothing. */
    private void scheduleTick() {
        if (!ticking) {
            ticking = true;
            channel.eventLoop().schedule(this::tick, TICK.toNanos(), TimeUnit.NANOSECONDS);
        }
    }

    private void tick() {
        ticking = false;
        if (arrivingBytes == 0) {
            return;
        }
        int missing = decoder.missingBytes();
        if (ticks == DEADLINE_TICKS) {
            refuse(missing, "after " + FRAME_DEADLINE.toSeconds() + " s, which is the limit");
        } else if (ticks > 0 && missingAtLastTick - missing < bytesDueEachTick()) {
            refuse(missing, "while others waited for its memory");
        } else {
            missingAtLastTick = missing;
            ticks++;
            scheduleTick();
        }
    }

    /**
     * How fast the arriving frame must come while others wait for its memory. It is hurried only for a clearly smaller
     * frame, or clients on slow links would keep getting each other disconnected.
     */
    private long bytesDueEachTick() {
        int waiting = memory.smallestWaiting();
        if (reservedBytes == 0 || waiting == RequestMemory.NOBODY) {
            return 0;
        }
        return arrivingBytes / (waiting <= arrivingBytes / 4 * 3 ? HURRIED_TICKS : DEADLINE_TICKS);
    }

    private void refuse(int missing, String when) {
        String message = "a frame of " + arrivingBytes + " bytes still lacked " + missing + " " + when
                + "; check the network, or send smaller requests";
        close();
        channel.pipeline().fireExceptionCaught(ProblemException.retriable(ProblemCode.UNAVAILABLE, message));
    }
}

package io.keelmq.proto.wire;

import io.keelmq.proto.base.ProblemCode;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultMaxMessagesRecvByteBufAllocator;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a channel's bytes into {@link Frame}s. Add it before the channel first reads.
 *
 * <p>Each body gets a buffer of its own size, and while a large body is incomplete the socket reads straight into that
 * buffer, so most of its bytes are never copied. A frame past the limit raises a {@link ProblemException} before
 * anything is allocated for it, and all that follows is discarded.
 */
public final class FrameDecoder extends ChannelInboundHandlerAdapter {
    public static final String PEER_USES_TLS = "it uses TLS, and this end does not; turn TLS on at both or neither";

    private static final int READ_BYTES = 32 * 1024;
    /** How TLS records begin. No header is that long. */
    private static final int TLS_ALERT = 0x1503;

    private static final int TLS_HANDSHAKE = 0x1603;
    /** Only a socket whose peer has hung up is read on while the decoder waits. */
    private static final int MAX_UNREAD_BYTES = 8 * READ_BYTES;

    /** How a protocol's frames tell their size in their first eight bytes. The defaults are KeelMQ's own. */
    public interface Layout {
        default int headerBytes(long prefix) {
            return (int) (prefix >>> Integer.SIZE);
        }

        default int bodyBytes(long prefix) {
            return (int) prefix;
        }

        /** Whether the body holds messages. */
        default boolean isSend(long prefix) {
            return true;
        }
    }

    /** Decides when a frame may have its memory. */
    public interface FrameGate {
        /**
         * Asked once a frame's size is known. After a no, the socket is not read until {@link #resume}.
         *
         * @param arrived whether all of the frame has been read already
         */
        boolean mayBegin(int frameBytes, boolean arrived);

        /** The frame that began last has been passed on. */
        void onEnd();
    }

    private final ByteBuffer prefix = ByteBuffer.allocate(Frame.PREFIX_BYTES);
    private final Layout layout;
    private int maxHeaderBytes;
    private int maxBodyBytes;
    private @Nullable ByteBuffer header;
    private ByteBuf body = Unpooled.EMPTY_BUFFER;
    /** The unfilled part of the body, while the socket reads into it. */
    private @Nullable ByteBuf lent;

    private @Nullable FrameGate gate;
    /** What was read behind the prefix of a frame that may not begin yet. */
    private @Nullable ByteBuf unread;

    private @Nullable ChannelHandlerContext ownContext;
    private boolean discarding;

    public FrameDecoder(int maxHeaderBytes, int maxBodyBytes) {
        this(new Layout() {}, maxHeaderBytes, maxBodyBytes);
    }

    public FrameDecoder(Layout layout, int maxHeaderBytes, int maxBodyBytes) {
        this.layout = layout;
        this.maxHeaderBytes = maxHeaderBytes;
        this.maxBodyBytes = maxBodyBytes;
    }

    /** A decoder that takes the largest frames of the protocol. */
    public FrameDecoder() {
        this(Limits.MAX_HEADER_BYTES, Limits.MAX_BODY_BYTES);
    }

    /** A decoder for a peer that has not introduced itself: see {@link #allow}. */
    public static FrameDecoder forHandshake() {
        return new FrameDecoder(Limits.MAX_HELLO_BYTES, 0);
    }

    /** Raises the limits after the handshake, from the next frame on. */
    public void allow(int bodyBytes) {
        maxHeaderBytes = Limits.MAX_HEADER_BYTES;
        maxBodyBytes = bodyBytes;
    }

    /** Without a gate, every frame within the limits begins at once. */
    public void admitThrough(FrameGate gate) {
        this.gate = gate;
    }

    /** The bytes of messages in the frame that the gate is being asked about. */
    public int nextSendBytes() {
        return layout.isSend(prefix.getLong(0)) ? layout.bodyBytes(prefix.getLong(0)) : 0;
    }

    /** How much of the frame that has begun is still to come. */
    public int missingBytes() {
        return header == null ? 0 : header.remaining() + body.writableBytes();
    }

    /** Asks the gate again, if a frame is waiting for it. Call it on the channel's event loop. */
    public void resume() {
        ByteBuf in = unread;
        ChannelHandlerContext context = ownContext;
        if (in == null || context == null) {
            return;
        }
        unread = null;
        try {
            begin(context, in);
            emitIfComplete(context);
            decode(context, in);
        } catch (RuntimeException e) {
            context.fireExceptionCaught(e);
        } finally {
            in.release();
        }
        context.channel().config().setAutoRead(unread == null);
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        ownContext = context;
        context.channel().config().setRecvByteBufAllocator(new ReadBuffers(context));
    }

    @Override
    @SuppressWarnings("ReferenceEquality")
    public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
        ByteBuf in = (ByteBuf) message;
        try {
            if (in == lent && !discarding) {
                lent = null;
                body.writerIndex(body.writerIndex() + in.readableBytes());
                emitIfComplete(context);
            } else if (unread == null) {
                decode(context, in);
            } else if (unread.readableBytes() + in.readableBytes() <= MAX_UNREAD_BYTES) {
                unread.writeBytes(in);
            } else {
                discard();
                throw new IOException("the peer sent on while its connection was not read");
            }
        } finally {
            in.release();
        }
    }

    private void decode(ChannelHandlerContext context, ByteBuf in) {
        while (in.isReadable() && !discarding) {
            consume(context, in);
            emitIfComplete(context);
        }
    }

    private void consume(ChannelHandlerContext context, ByteBuf in) {
        if (header == null) {
            fill(prefix, in);
            if (!prefix.hasRemaining()) {
                begin(context, in);
            }
        } else if (header.hasRemaining()) {
            fill(header, in);
        } else {
            body.writeBytes(in, Math.min(in.readableBytes(), body.writableBytes()));
        }
    }

    private static void fill(ByteBuffer target, ByteBuf in) {
        int count = Math.min(target.remaining(), in.readableBytes());
        in.readBytes(target.array(), target.arrayOffset() + target.position(), count);
        target.position(target.position() + count);
    }

    private void begin(ChannelHandlerContext context, ByteBuf in) {
        int headerBytes = layout.headerBytes(prefix.getLong(0));
        int bodyBytes = layout.bodyBytes(prefix.getLong(0));
        if (headerBytes < 0 || headerBytes > maxHeaderBytes || bodyBytes < 0 || bodyBytes > maxBodyBytes) {
            discarding = true;
            if (prefix.getShort(0) == TLS_ALERT || prefix.getShort(0) == TLS_HANDSHAKE) {
                throw ProblemException.retriable(ProblemCode.TLS_FAILED, PEER_USES_TLS);
            }
            throw ProblemException.permanent(
                    ProblemCode.TOO_LARGE,
                    "a frame claims a header of " + Integer.toUnsignedString(headerBytes) + " bytes and a body of "
                            + Integer.toUnsignedString(bodyBytes) + ", but the limits are " + maxHeaderBytes + " and "
                            + maxBodyBytes + "; check that both ends speak KeelMQ on this port");
        }
        int frameBytes = headerBytes + bodyBytes;
        if (gate != null && !gate.mayBegin(frameBytes, frameBytes <= in.readableBytes())) {
            // A copy on the heap, since the socket's buffer would pin much more than it holds.
            unread = Unpooled.buffer(in.readableBytes()).writeBytes(in);
            context.channel().config().setAutoRead(false);
            return;
        }
        prefix.clear();
        header = ByteBuffer.allocate(headerBytes);
        body = bodyBytes == 0 ? Unpooled.EMPTY_BUFFER : LargeBuffers.allocate(bodyBytes, context.alloc());
    }

    private void emitIfComplete(ChannelHandlerContext context) {
        if (header != null && !header.hasRemaining() && !body.isWritable()) {
            Frame frame = new Frame(prefix.getLong(0), header.array(), body);
            header = null;
            body = Unpooled.EMPTY_BUFFER;
            context.fireChannelRead(frame);
            if (gate != null) {
                gate.onEnd();
            }
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        discard();
    }

    /** Lets go of the frame in progress, and ignores all that follows. */
    public void discard() {
        discarding = true;
        if (unread != null) {
            unread.release();
            unread = null;
        }
        header = null;
        body.release();
        body = Unpooled.EMPTY_BUFFER;
    }

    /** Chooses the buffer that the socket reads into. */
    private final class ReadBuffers extends DefaultMaxMessagesRecvByteBufAllocator {
        private final ChannelHandlerContext context;

        ReadBuffers(ChannelHandlerContext context) {
            this.context = context;
        }

        @Override
        public ExtendedHandle newHandle() {
            return new MaxMessageHandle() {
                @Override
                public int guess() {
                    return READ_BYTES;
                }

                @Override
                public ByteBuf allocate(ByteBufAllocator allocator) {
                    lent = canLendBody()
                            ? body.retainedSlice(body.writerIndex(), body.writableBytes())
                                    .clear()
                            : null;
                    return lent != null ? lent : allocator.directBuffer(READ_BYTES);
                }
            };
        }

        /** A handler ahead of the decoder, such as TLS, changes the bytes and so rules this out. */
        @SuppressWarnings("ReferenceEquality")
        private boolean canLendBody() {
            return header != null
                    && !header.hasRemaining()
                    && body.writableBytes() >= READ_BYTES
                    && context.pipeline().firstContext() == context;
        }
    }
}

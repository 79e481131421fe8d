package io.keelmq.proto.wire;

import com.google.protobuf.MessageLite;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.channel.Channel;

/** Encodes a {@link Frame}. */
public final class Frames {
    private Frames() {}

    /** A whole frame with no body. */
    public static ByteBuf encode(ByteBufAllocator allocator, MessageLite header) {
        return head(allocator, header, 0);
    }

    /**
     * The start of a frame. The caller writes exactly {@code bodyBytes} of buffers or file regions after it, in the
     * same turn of the event loop, so that no other frame comes between.
     */
    public static ByteBuf head(ByteBufAllocator allocator, MessageLite header, int bodyBytes) {
        byte[] bytes = header.toByteArray();
        return allocator
                .directBuffer(Frame.PREFIX_BYTES + bytes.length)
                .writeInt(bytes.length)
                .writeInt(bodyBytes)
                .writeBytes(bytes);
    }

    /** Writes a frame with no body and flushes it, from any thread. A failure reaches the pipeline as an exception. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public static void send(Channel channel, MessageLite header) {
        channel.writeAndFlush(encode(channel.alloc(), header), channel.voidPromise());
    }
}

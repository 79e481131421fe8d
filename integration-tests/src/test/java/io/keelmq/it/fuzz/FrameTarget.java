package io.keelmq.it.fuzz;

import static io.keelmq.it.fuzz.Samples.require;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.data.Delivery;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.wire.Frame;
import io.keelmq.proto.wire.FrameDecoder;
import io.keelmq.proto.wire.Frames;
import io.keelmq.proto.wire.ProblemException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.RecvByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/**
 * A stream of frames, however the socket cuts it, gives just the frames that are in it and leaks no buffer. The input's
 * first byte is the size of the reads. If its second is odd, enough bytes follow the input to fill a large body.
 */
final class FrameTarget implements FuzzTarget {
    private static final int MAX_HEADER_BYTES = 4096;
    private static final int MAX_BODY_BYTES = 48 * 1024;
    private static final List<Parser<?>> PARSERS =
            List.of(Request.parser(), Response.parser(), ReplicationMessage.parser());

    private final UnpooledByteBufAllocator allocator = new UnpooledByteBufAllocator(true, true);

    @Override
    public List<byte[]> seeds() {
        Hello hello = Hello.newBuilder().setProtocolVersion(1).setClusterId("c").build();
        ByteBuffer batch = Samples.batch(1, 0, Codec.NONE);
        ByteBuffer send = head(Request.newBuilder().setSend(Send.newBuilder().setSequence(3)), batch.remaining());
        Subscribe subscribe = Subscribe.newBuilder().addQueues(1).addOffsets(9).build();
        Delivery delivery = Delivery.newBuilder().addSkippedQueues(1).build();
        return List.of(
                Samples.join(reads(0, 0), head(Request.newBuilder().setId(1).setHello(hello), 0), send, batch),
                Samples.join(reads(200, 0), head(Request.newBuilder().setSubscribe(subscribe), 0)),
                Samples.join(reads(7, 0), head(ReplicationMessage.newBuilder().setFollow(Follow.newBuilder()), 0)),
                Samples.join(reads(99, 1), head(Response.newBuilder().setDelivery(delivery), 40_000), batch));
    }

    @Override
    public boolean decodes(byte[] input) {
        if (input.length < 2) {
            return false;
        }
        byte[] stream = Arrays.copyOfRange(input, 2, input.length + (input[1] & 1) * MAX_BODY_BYTES);
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.config().setAllocator(allocator);
        channel.pipeline().addLast(new FrameDecoder(MAX_HEADER_BYTES, MAX_BODY_BYTES));
        // Zeros would be thousands of empty frames.
        Arrays.fill(stream, input.length - 2, stream.length, (byte) 0x55);
        boolean refused = feed(channel, stream, input.length - 2, Byte.toUnsignedInt(input[0]) + 1);
        int frames = compare(channel, ByteBuffer.wrap(stream), refused);
        channel.finishAndReleaseAll();
        require(allocator.metric().usedDirectMemory() == 0, "a buffer leaked");
        return frames > 0;
    }

    /** Reads as a socket does, into the buffers that the decoder chooses. Returns whether it refused a frame. */
    @SuppressWarnings("deprecation") // The handle's type, though Netty's own sockets use it.
    private boolean feed(EmbeddedChannel channel, byte[] stream, int fuzzedBytes, int readBytes) {
        RecvByteBufAllocator.Handle socket =
                channel.config().getRecvByteBufAllocator().newHandle();
        boolean refused = false;
        for (int at = 0, reads = 0; at < stream.length; reads++) {
            ByteBuf room = socket.allocate(allocator);
            int wanted = at < fuzzedBytes && reads < 32 ? readBytes : 20_000;
            int count = Math.min(Math.min(wanted, room.writableBytes()), stream.length - at);
            try {
                channel.writeInbound(room.writeBytes(stream, at, count));
            } catch (ProblemException e) {
                // A TLS record reads as a header that is too long, and is refused in its own words.
                boolean tooLarge =
                        e.code() == ProblemCode.TOO_LARGE || e.getMessage().equals(FrameDecoder.PEER_USES_TLS);
                require(!refused && tooLarge, "an unexpected refusal: " + e.getMessage());
                refused = true;
            }
            at += count;
        }
        return refused;
    }

    private static int compare(EmbeddedChannel channel, ByteBuffer stream, boolean refused) {
        int frames = 0;
        boolean tooLarge = false;
        for (; stream.remaining() >= 2 * Integer.BYTES; frames++) {
            long headerBytes = Integer.toUnsignedLong(stream.getInt());
            long bodyBytes = Integer.toUnsignedLong(stream.getInt());
            tooLarge = headerBytes > MAX_HEADER_BYTES || bodyBytes > MAX_BODY_BYTES;
            if (tooLarge || headerBytes + bodyBytes > stream.remaining()) {
                break;
            }
            Frame frame = channel.readInbound();
            require(frame != null, "a frame is missing");
            int bodyAt = stream.position() + (int) headerBytes;
            require(frame.body().nioBuffer().equals(stream.slice(bodyAt, (int) bodyBytes)), "a body differs");
            PARSERS.forEach(parser -> parse(frame, parser));
            frame.release();
            stream.position(bodyAt + (int) bodyBytes);
        }
        require(channel.inboundMessages().isEmpty(), "a frame came that was not sent");
        require(refused == tooLarge, "the limits were not applied as stated");
        return frames;
    }

    private static void parse(Frame frame, Parser<?> parser) {
        try {
            frame.header(parser);
        } catch (InvalidProtocolBufferException _) {
            // The refusal that every port expects.
        }
    }

    private static ByteBuffer reads(int size, int padded) {
        return ByteBuffer.wrap(new byte[] {(byte) size, (byte) padded});
    }

    private static ByteBuffer head(MessageLite.Builder header, int bodyBytes) {
        ByteBuf head = Frames.head(Unpooled.EMPTY_BUFFER.alloc(), header.build(), bodyBytes);
        try {
            return ByteBuffer.wrap(ByteBufUtil.getBytes(head));
        } finally {
            head.release();
        }
    }
}

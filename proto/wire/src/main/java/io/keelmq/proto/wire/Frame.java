package io.keelmq.proto.wire;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.DefaultByteBufHolder;

/**
 * A received frame. Its body is one direct buffer, or the empty one, and whoever takes the frame releases it.
 *
 * <pre>
 * 0  int32  header length
 * 4  int32  body length
 * 8         header: a protobuf message
 *           body: raw bytes
 * </pre>
 */
public final class Frame extends DefaultByteBufHolder {
    static final int PREFIX_BYTES = 8;

    private final long prefix;
    private final byte[] header;

    Frame(long prefix, byte[] header, ByteBuf body) {
        super(body);
        this.prefix = prefix;
        this.header = header;
    }

    /** The first eight bytes, for a protocol with another {@link FrameDecoder.Layout}. */
    public long prefix() {
        return prefix;
    }

    public <T> T header(Parser<T> parser) throws InvalidProtocolBufferException {
        return parser.parseFrom(header);
    }

    public ByteBuf body() {
        return content();
    }
}

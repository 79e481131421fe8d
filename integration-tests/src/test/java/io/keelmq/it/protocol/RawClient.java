package io.keelmq.it.protocol;

import io.keelmq.proto.base.Hello;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.wire.Address;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Speaks to a broker as docs/protocol.md describes, with none of the SDK's care. */
public final class RawClient implements AutoCloseable {
    private final Socket socket;
    private final DataInputStream in;
    private long lastId;

    public RawClient(Address broker) throws IOException {
        socket = new Socket(broker.host(), broker.port());
        socket.setSoTimeout(60_000);
        in = new DataInputStream(socket.getInputStream());
    }

    public Response hello(Hello hello) throws IOException {
        return call(Request.newBuilder().setHello(hello));
    }

    public Response call(Request.Builder request, byte[]... records) throws IOException {
        byte[] header = request.setId(++lastId).build().toByteArray();
        int bodyBytes = Arrays.stream(records).mapToInt(record -> record.length).sum();
        ByteBuffer frame = ByteBuffer.allocate(8 + header.length + bodyBytes)
                .putInt(header.length)
                .putInt(bodyBytes)
                .put(header);
        Arrays.stream(records).forEach(frame::put);
        return exchange(frame.array());
    }

    public Response exchange(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
        int headerBytes = in.readInt();
        int bodyBytes = in.readInt();
        Response response = Response.parseFrom(in.readNBytes(headerBytes));
        in.skipNBytes(bodyBytes);
        return response;
    }

    public boolean isClosedByPeer() throws IOException {
        return in.read() < 0;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}

package io.keelmq.it.kafka;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.PushbackInputStream;
import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;

/** One connection that sends Kafka's generated messages as they are, with none of a client's retries or checks. */
public final class RawKafka implements AutoCloseable {
    private static final int ANSWER_TIMEOUT_MILLIS = 60_000;
    private static final int GLANCE_MILLIS = 200;

    private final Socket socket;
    private final PushbackInputStream input;
    private final Queue<RequestHeader> unanswered = new ArrayDeque<>();
    private int nextCorrelationId;

    public RawKafka(String hostAndPort) {
        int colon = hostAndPort.lastIndexOf(':');
        try {
            socket = new Socket(hostAndPort.substring(0, colon), Integer.parseInt(hostAndPort.substring(colon + 1)));
            socket.setTcpNoDelay(true);
            input = new PushbackInputStream(socket.getInputStream());
        } catch (IOException e) {
            throw new UncheckedIOException("cannot connect to " + hostAndPort, e);
        }
    }

    /** Sends a request and waits for the next answer. */
    @SuppressWarnings("TypeParameterUnusedInFormals")
    public <T extends ApiMessage> T call(ApiMessage request, int version) {
        send(request, version);
        return receive();
    }

    /** Several may be sent before the first is received. A Produce with {@code acks=0} expects no answer. */
    public void send(ApiMessage request, int version) {
        var header = new RequestHeader(ApiKeys.forId(request.apiKey()), (short) version, "raw", nextCorrelationId++);
        ByteBuffer frame = RequestUtils.serialize(header.data(), header.headerVersion(), request, (short) version);
        sendBytes(ByteBuffer.allocate(Integer.BYTES + frame.remaining())
                .putInt(frame.remaining())
                .put(frame)
                .array());
        if (!(request instanceof ProduceRequestData produce && produce.acks() == 0)) {
            unanswered.add(header);
        }
    }

    /**
     * The answer to the oldest unanswered {@link #send}. It fails if the answer is to another request or has bytes left
     * over, and with an {@link UncheckedIOException} if the connection ends or a minute passes.
     */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T extends ApiMessage> T receive() {
        RequestHeader request = unanswered.remove();
        ApiKeys api = request.apiKey();
        ByteBuffer frame = readFrame(request);
        ResponseHeader header = ResponseHeader.parse(frame, api.responseHeaderVersion(request.apiVersion()));
        if (header.correlationId() != request.correlationId()) {
            throw new AssertionError("the answer to " + request + " was due, but this came: " + header);
        }
        // A broker refuses an ApiVersions that is too new in version 0, the only one that both surely know.
        boolean refused =
                api == ApiKeys.API_VERSIONS && frame.getShort(frame.position()) == Errors.UNSUPPORTED_VERSION.code();
        ApiMessage response = api.messageType.newResponse();
        response.read(new ByteBufferAccessor(frame), refused ? 0 : request.apiVersion());
        if (frame.hasRemaining()) {
            throw new AssertionError(frame.remaining() + " bytes follow the answer to " + request);
        }
        return (T) response;
    }

    /** Adds nothing, not even a length, and expects no answer. */
    public void sendBytes(byte[] bytes) {
        try {
            socket.getOutputStream().write(bytes);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Looks only briefly, so poll it. It is false while an answer waits to be received. */
    public boolean isClosedByPeer() {
        try {
            socket.setSoTimeout(GLANCE_MILLIS);
            int next = input.read();
            if (next >= 0) {
                input.unread(next);
            }
            return next < 0;
        } catch (SocketTimeoutException silent) {
            return false;
        } catch (IOException reset) {
            return true;
        }
    }

    @Override
    public void close() {
        try {
            socket.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private ByteBuffer readFrame(RequestHeader request) {
        try {
            socket.setSoTimeout(ANSWER_TIMEOUT_MILLIS);
            var data = new DataInputStream(input);
            byte[] frame = new byte[data.readInt()];
            data.readFully(frame);
            return ByteBuffer.wrap(frame);
        } catch (IOException e) {
            throw new UncheckedIOException("no answer to " + request, e);
        }
    }
}

package io.keelmq.client.internal.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Welcome;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Transport;
import io.netty.channel.EventLoopGroup;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The test plays the broker, on a plain socket. */
class BrokerConnectionTest implements BrokerConnection.Listener {
    private final EventLoopGroup loops = Transport.eventLoops("test", 1);
    private final CompletableFuture<Problem> closed = new CompletableFuture<>();
    private BrokerConnection connection;
    private Socket broker;

    @Override
    public void onClose(Problem cause) {
        closed.complete(cause);
    }

    @BeforeEach
    void connect() throws IOException {
        try (ServerSocket port = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            connection =
                    new BrokerConnection(new Address("localhost", port.getLocalPort()), Tls.OFF, loops.next(), this);
            connection.open(Runnable::run, "cluster", null, Duration.ofMinutes(1));
            broker = port.accept();
        }
        Request hello = read();
        assertThat(hello.getHello().getClusterId()).isEqualTo("cluster");
        write(Response.newBuilder().setId(hello.getId()).setWelcome(Welcome.getDefaultInstance()));
        connection.ready().join();
    }

    @AfterEach
    void close() throws IOException {
        broker.close();
        Transport.shutDown(loops);
    }

    @Test
    @Tag("slow")
    void aBrokerThatIgnoresAPingIsLeftAndItsRequestsHaveAnUnknownOutcome() throws IOException {
        CompletableFuture<Problem> failure = ask().handle((response, cause) -> Failures.problemOf(cause));
        assertThat(read().hasFindOffsets()).isTrue();
        assertThat(read().hasPing()).isTrue();

        assertThat(closed.join().getMessage()).contains("silent");
        assertThat(failure.join().getRetriable()).isTrue();
        assertThat(failure.join().getOutcomeUnknown()).isTrue();
    }

    @Test
    void aRequestMadeAfterTheLossSurelyHadNoEffect() throws IOException {
        broker.close();
        closed.join();

        Problem problem =
                ask().handle((response, cause) -> Failures.problemOf(cause)).join();
        assertThat(problem.getRetriable()).isTrue();
        assertThat(problem.getOutcomeUnknown()).isFalse();
    }

    private CompletableFuture<Response> ask() {
        return connection.request(Request.newBuilder().setFindOffsets(FindOffsets.getDefaultInstance()));
    }

    private Request read() throws IOException {
        DataInputStream in = new DataInputStream(broker.getInputStream());
        int headerBytes = in.readInt();
        assertThat(in.readInt()).isZero();
        return Request.parseFrom(in.readNBytes(headerBytes));
    }

    private void write(Response.Builder response) throws IOException {
        byte[] header = response.build().toByteArray();
        DataOutputStream out = new DataOutputStream(broker.getOutputStream());
        out.writeInt(header.length);
        out.writeInt(0);
        out.write(header);
    }
}

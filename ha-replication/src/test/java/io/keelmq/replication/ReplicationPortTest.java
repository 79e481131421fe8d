package io.keelmq.replication;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.Ack;
import io.keelmq.proto.replication.EpochMark;
import io.keelmq.proto.replication.Follow;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.replication.Start;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Replica;
import io.keelmq.proto.shard.ShardState;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Handshake;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Transport;
import io.keelmq.replication.net.ReplicationPort;
import io.netty.channel.EventLoopGroup;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.slf4j.LoggerFactory;

/** Real sockets. The master's in-sync set names a slave, so nothing commits unless that slave acknowledges it. */
class ReplicationPortTest {
    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final String CLUSTER = "cluster";

    private final EventLoopGroup loop = Transport.eventLoops("log", 1);
    private final Side master = new Side("a");
    private final Side slave = new Side("b");

    ReplicationPortTest() throws IOException {}

    @BeforeEach
    void electMaster() throws Exception {
        master.hearState();
        onLogThread(() -> master.log.flushed = master.log.end);
    }

    @AfterEach
    void stop() {
        Transport.shutDown(loop);
    }

    @Test
    void aSlaveCopiesTheLogAndLearnsTheCommit() throws Exception {
        long end = onLogThread(() -> master.log.end += 3L * Feed.WINDOW_BYTES);

        slave.hearState();

        await().atMost(PATIENCE).until(() -> onLogThread(() -> slave.log.commit) == end);
        assertThat(slave.replication.masterEnd()).isEqualTo(end);
    }

    @Test
    void aFaultInTheSlavesOwnLogIsFatal() throws Exception {
        RuntimeException fault = new IllegalStateException("half done");
        slave.log.beforeChange = () -> {
            throw fault;
        };

        slave.hearState();

        assertThat(slave.fatal).succeedsWithin(PATIENCE).isSameAs(fault);
    }

    @Test
    void aCutThatTheLogRefusesCostsOnlyTheLink() throws Exception {
        AtomicInteger attempts = new AtomicInteger();
        slave.log.end = 5;
        slave.log.epochs.add(EpochMark.newBuilder().setEpoch(1).build());
        slave.log.beforeChange = () -> {
            attempts.incrementAndGet();
            throw new IllegalArgumentException("no entry ends there");
        };
        onLogThread(() -> {
            master.log.epochs.add(
                    EpochMark.newBuilder().setEpoch(2).setPosition(3).build());
            return 0L;
        });

        slave.hearState();

        await().atMost(PATIENCE).until(() -> attempts.get() > 1);
        assertThat(slave.fatal).isNotDone();
    }

    @Test
    void aSlaveWithAFullDiskHoldsUpNoCommitAndIsWaitedForOnceItHasRoom() throws Exception {
        master.hear(state(2).clearInSync().addInSync(master.member));
        AtomicBoolean full = new AtomicBoolean(true);
        List<Long> uncommittedAtAttempts = new CopyOnWriteArrayList<>();
        slave.log.beforeChange = () -> {
            if (full.get()) {
                master.log.flushed = master.log.end += 100;
                master.replication.appended(false);
                uncommittedAtAttempts.add(master.log.end - master.log.commit);
                throw new IllegalArgumentException("No space left on device");
            }
        };

        slave.hearState();

        await().atMost(PATIENCE).until(() -> uncommittedAtAttempts.size() > 1);
        assertThat(uncommittedAtAttempts.get(1)).isZero();
        full.set(false);
        await().atMost(PATIENCE).until(() -> onLogThread(() -> (long) slave.log.flushRequests) > 0);
    }

    @Test
    void strayBytesAreRefused() throws Exception {
        assertRefused("GET / HTTP/1.1\r\n\r\n".getBytes(US_ASCII), ProblemCode.TOO_LARGE);
    }

    @Test
    void anAcknowledgementOutOfTheBlueIsRefused() throws Exception {
        Ack.Builder everything = Ack.newBuilder().setEnd(PlainLog.OPENING_BYTES);

        assertRefused(frame(ReplicationMessage.newBuilder().setAck(everything)), ProblemCode.UNSUPPORTED_VERSION);
        assertRefused(frame(hello(CLUSTER).setAck(everything)), ProblemCode.BAD_REQUEST);
    }

    @Test
    void anotherClustersSlaveIsRefused() throws Exception {
        assertRefused(frame(hello("another").setFollow(follow())), ProblemCode.WRONG_CLUSTER);
    }

    @Test
    void strangersCannotFillTheLog() throws Exception {
        Logger logger = (Logger) LoggerFactory.getLogger(ReplicationPort.class.getPackageName());
        ListAppender<ILoggingEvent> events = new ListAppender<>();
        events.start();
        logger.addAppender(events);
        logger.setLevel(Level.DEBUG);
        try {
            assertRefused("GET / HTTP/1.1\r\n\r\n".getBytes(US_ASCII), ProblemCode.TOO_LARGE);
            assertRefused(frame(hello("another").setFollow(follow())), ProblemCode.WRONG_CLUSTER);
        } finally {
            logger.detachAppender(events);
            logger.setLevel(null);
        }

        assertThat(events.list).extracting(ILoggingEvent::getLevel).containsOnly(Level.DEBUG);
    }

    @Test
    void anImpossiblePositionIsRefused() throws Exception {
        Follow.Builder ahead =
                follow().setEnd(1L << 40).addEpochs(EpochMark.newBuilder().setEpoch(1));

        assertRefused(frame(hello(CLUSTER).setFollow(ahead)), ProblemCode.BAD_REQUEST);
    }

    @Test
    void aSlaveRefusesAMasterThatCanOnlyEchoItsHello() throws Exception {
        Side secured = new Side("b", ClusterSecret.of(List.of("the-long-secret-of-the-whole-cluster")));
        try (ServerSocket impostor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            try (Socket socket = awaitCall(secured, impostor)) {
                DataInputStream in = new DataInputStream(socket.getInputStream());
                Start.Builder wipe = Start.newBuilder().setReset(true).setPosition(1_000);
                socket.getOutputStream().write(frame(read(in).toBuilder().setStart(wipe)));

                assertThat(read(in).getRefusal().getCode()).isEqualTo(ProblemCode.UNAUTHENTICATED);
            }
        }
        assertThat(onLogThread(() -> secured.log.end)).isZero();
    }

    @Test
    void aMasterThatHasProvedNothingCannotStopASlave() throws Exception {
        Side secured = new Side("b", ClusterSecret.of(List.of("the-long-secret-of-the-whole-cluster")));
        try (ServerSocket impostor = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            try (Socket socket = awaitCall(secured, impostor)) {
                DataInputStream in = new DataInputStream(socket.getInputStream());
                read(in);
                socket.getOutputStream()
                        .write(frame(ReplicationMessage.newBuilder()
                                .setRefusal(ProblemException.permanent(ProblemCode.FORMAT_LEVEL, "upgrade")
                                        .problem())));
                assertThat(in.read()).isEqualTo(-1);
            }
        }
        assertThat(onLogThread(() -> secured.fatal.isDone() ? 1L : 0L)).isZero();
    }

    /** Tells the slave that its master is at this port. */
    private Socket awaitCall(Side slave, ServerSocket master) throws Exception {
        ShardState.Builder state = state(1);
        state.getReplicasBuilder(0).setReplicationAddress("127.0.0.1:" + master.getLocalPort());
        slave.hear(state);
        master.setSoTimeout((int) PATIENCE.toMillis());
        Socket socket = master.accept();
        socket.setSoTimeout((int) PATIENCE.toMillis());
        return socket;
    }

    private static ReplicationMessage read(DataInputStream in) throws IOException {
        int headerBytes = in.readInt();
        assertThat(in.readInt()).as("the body's length").isZero();
        return ReplicationMessage.parseFrom(in.readNBytes(headerBytes));
    }

    private void assertRefused(byte[] request, ProblemCode code) throws Exception {
        try (Socket socket = new Socket()) {
            socket.connect(master.port.address().resolve());
            socket.setSoTimeout((int) PATIENCE.toMillis());
            socket.getOutputStream().write(request);
            DataInputStream in = new DataInputStream(socket.getInputStream());
            assertThat(read(in).getRefusal().getCode()).isEqualTo(code);
            assertThat(in.read()).as("the end of the stream").isEqualTo(-1);
        }
        assertThat(onLogThread(() -> master.log.commit)).isZero();
        assertThat(master.fatal).isNotDone();
    }

    private ShardState.Builder state(long version) {
        return ShardState.newBuilder()
                .setName("s1")
                .setVersion(version)
                .setEpoch(1)
                .setMaster(master.member)
                .addInSync(master.member)
                .addInSync(slave.member)
                .addReplicas(Replica.newBuilder()
                        .setMember(master.member)
                        .setReplicationAddress(master.port.address().toString()))
                .addReplicas(Replica.newBuilder().setMember(slave.member));
    }

    private Follow.Builder follow() {
        return Follow.newBuilder().setShard("s1").setEpoch(1).setMember(slave.member);
    }

    private static ReplicationMessage.Builder hello(String clusterId) {
        return ReplicationMessage.newBuilder().setHello(Handshake.hello(clusterId));
    }

    private static byte[] frame(ReplicationMessage.Builder message) {
        byte[] header = message.build().toByteArray();
        return ByteBuffer.allocate(8 + header.length)
                .putInt(header.length)
                .putInt(0)
                .put(header)
                .array();
    }

    private long onLogThread(Callable<Long> task) throws Exception {
        return loop.submit(task).get();
    }

    private final class Side implements ReplicationListener {
        final PlainLog log = new PlainLog();
        final CompletableFuture<Throwable> fatal = new CompletableFuture<>();
        final Member member;
        final ReplicationPort port;
        final Replication replication;

        Side(String name) throws IOException {
            this(name, ClusterSecret.NONE);
        }

        Side(String name, ClusterSecret secret) throws IOException {
            member = Member.newBuilder().setName(name).setIncarnation(1).build();
            port = new ReplicationPort(loop.next(), new Address("localhost", 0), secret, Tls.OFF, fatal::complete);
            replication = new Replication(member, 1, log, port, this);
            port.start(replication, replication, CLUSTER);
        }

        void hearState() throws Exception {
            hear(state(1));
        }

        void hear(ShardState.Builder state) throws Exception {
            loop.submit(() -> replication.onShardState(state.build())).get();
        }

        @Override
        public void onRole(Role role, int epoch) {}

        @Override
        public void onProgress(long commit, long durable) {}

        @Override
        public void onUpgradeNeeded(String reason) {
            throw new AssertionError(reason);
        }

        @Override
        public void sendToNameserver(BrokerMessage message) {}
    }
}

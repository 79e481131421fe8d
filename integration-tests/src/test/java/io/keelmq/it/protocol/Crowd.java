package io.keelmq.it.protocol;

import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** Many ill-behaved connections on one thread. Each plays a script, and starts again if the server hangs up. */
final class Crowd implements AutoCloseable {
    private static final int SOCKET_BUFFER_BYTES = 16 * 1024;
    private static final long ROUND_MILLIS = 200;

    /**
     * @param bytesPerRound how much of the script it offers to the socket at a time
     * @param reads whether it takes what the server sends
     */
    @SuppressWarnings("ArrayRecordComponent") // Habits are never compared.
    record Habit(Address server, byte[] script, int bytesPerRound, boolean reads) {}

    private final ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    private final List<Member> members = new ArrayList<>();
    private final ByteBuffer ignored = ByteBuffer.allocateDirect(SOCKET_BUFFER_BYTES);
    private Future<?> rounds;

    Crowd add(int count, Habit habit) throws IOException {
        for (int i = 0; i < count; i++) {
            members.add(new Member(habit));
        }
        return this;
    }

    /** Returns once every member has had a turn. */
    void start() throws ExecutionException, InterruptedException {
        thread.submit(this::playRound).get();
        rounds = thread.scheduleWithFixedDelay(this::playRound, ROUND_MILLIS, ROUND_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** False once a member could not connect again. */
    boolean isPlaying() {
        return !rounds.isDone();
    }

    private void playRound() {
        try {
            for (Member member : members) {
                member.play();
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException {
        thread.close();
        for (Member member : members) {
            member.socket.close();
        }
    }

    private final class Member {
        private final Habit habit;
        private SocketChannel socket;
        private int sentBytes;

        Member(Habit habit) throws IOException {
            this.habit = habit;
            connect();
        }

        void play() throws IOException {
            if (!takeTurn()) {
                socket.close();
                connect();
            }
        }

        private boolean takeTurn() {
            try {
                int bytes = Math.min(habit.bytesPerRound(), habit.script().length - sentBytes);
                if (bytes > 0) {
                    sentBytes += socket.write(ByteBuffer.wrap(habit.script(), sentBytes, bytes));
                }
                return !habit.reads() || socket.read(ignored.clear()) >= 0;
            } catch (IOException hungUp) {
                return false;
            }
        }

        private void connect() throws IOException {
            socket = SocketChannel.open()
                    .setOption(StandardSocketOptions.SO_SNDBUF, SOCKET_BUFFER_BYTES)
                    .setOption(StandardSocketOptions.SO_RCVBUF, SOCKET_BUFFER_BYTES);
            socket.connect(habit.server().resolve());
            socket.configureBlocking(false);
            sentBytes = 0;
        }
    }
}

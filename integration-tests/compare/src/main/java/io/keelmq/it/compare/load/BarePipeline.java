package io.keelmq.it.compare.load;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.keelmq.it.compare.load.LoadProcess.Order;
import io.keelmq.it.compare.load.LoadProcess.Reply;
import io.keelmq.it.compare.load.LoadProcess.Verb;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.SplittableRandom;
import java.util.zip.CRC32C;

/**
 * Only moves bytes, as every broker and its clients must, and so shows what the machine allows.
 *
 * <pre>
 * producer: checksum → socket → broker: checksum, pwrite → sendfile → socket → consumer: checksum
 *                                                    └→ fsync, in the background
 * </pre>
 *
 * <p>It knows no messages, queues or acknowledgements. Each stage has a thread, and works on direct buffers, so nothing
 * is copied but by the kernel. The file is written round and round, which is the cheapest that a log can be. It takes
 * orders as a {@link LoadProcess} does, and whoever gives them bounds its waits.
 */
public final class BarePipeline {
    /** Large enough that system calls cost little, and small enough to stay in the processor's cache. */
    private static final int BLOCK_BYTES = 256 * 1024;

    private static final int PAYLOAD_BYTES = BLOCK_BYTES - Integer.BYTES;
    private static final long FILE_BYTES = 1L << 30;
    /** How far the producer may be ahead of the consumer and of the disk. So no block is overwritten too early. */
    private static final long MAX_LAG_BYTES = Workload.MAX_LAG_MESSAGES * 1024L;

    private final FileChannel file;
    private final SocketChannel producer;
    private final ByteBuffer produced = ByteBuffer.allocateDirect(BLOCK_BYTES);
    private final Position written = new Position();
    private final Position synced = new Position();
    private final Position consumed = new Position();
    private long sent;

    private BarePipeline(Path path) throws IOException {
        file = FileChannel.open(path, CREATE_NEW, READ, WRITE);
        byte[] noise = new byte[BLOCK_BYTES];
        new SplittableRandom(1).nextBytes(noise);
        produced.put(noise);
        var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        try (ServerSocketChannel server = ServerSocketChannel.open().bind(loopback)) {
            producer = SocketChannel.open(server.getLocalAddress()).setOption(StandardSocketOptions.TCP_NODELAY, true);
            SocketChannel fromProducer = server.accept();
            SocketChannel consumer = SocketChannel.open(server.getLocalAddress());
            SocketChannel toConsumer = server.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
            start("append", () -> append(fromProducer));
            start("sync", this::sync);
            start("deliver", () -> deliver(toConsumer));
            start("consume", () -> consume(consumer));
        }
    }

    /** Takes the file to make. */
    public static void main(String[] arguments) throws IOException {
        LoadProcess.serve(new BarePipeline(Path.of(arguments[0]))::answer);
    }

    /** Counts the payload in messages of the workload's size, so that its rate compares with a broker's. */
    private Reply answer(Order order) throws IOException, InterruptedException {
        long startNanos = System.nanoTime();
        long sentBefore = sent;
        if (order.verb() == Verb.RUN) {
            produce(Duration.ofSeconds(order.workload().seconds()));
        }
        long payloadBytes = (sent - sentBefore) / BLOCK_BYTES * PAYLOAD_BYTES;
        double seconds = (System.nanoTime() - startNanos) / 1e9;
        return new Reply(seconds, payloadBytes / order.workload().messageBytes(), 0, 0, null);
    }

    private void produce(Duration length) throws IOException, InterruptedException {
        for (long startNanos = System.nanoTime(); System.nanoTime() - startNanos < length.toNanos(); ) {
            consumed.await(sent - MAX_LAG_BYTES);
            synced.await(sent - MAX_LAG_BYTES);
            produced.clear().putLong(0, sent);
            produced.putInt(PAYLOAD_BYTES, checksum(produced));
            while (produced.hasRemaining()) {
                sent += producer.write(produced);
            }
        }
        consumed.await(sent);
    }

    private void append(SocketChannel socket) throws IOException {
        ByteBuffer block = ByteBuffer.allocateDirect(BLOCK_BYTES);
        for (long position = 0; ; position += BLOCK_BYTES) {
            receive(socket, block, position);
            while (block.hasRemaining()) {
                file.write(block, position % FILE_BYTES + block.position());
            }
            written.advanceTo(position + BLOCK_BYTES);
        }
    }

    private void sync() throws IOException, InterruptedException {
        for (long position = 0; ; ) {
            position = written.await(position + 1);
            file.force(false);
            synced.advanceTo(position);
        }
    }

    private void deliver(SocketChannel socket) throws IOException, InterruptedException {
        for (long position = 0; ; ) {
            long waiting = written.await(position + 1) - position;
            long offset = position % FILE_BYTES;
            position += file.transferTo(offset, Math.min(waiting, FILE_BYTES - offset), socket);
        }
    }

    private void consume(SocketChannel socket) throws IOException {
        ByteBuffer block = ByteBuffer.allocateDirect(BLOCK_BYTES);
        for (long position = 0; ; position += BLOCK_BYTES) {
            receive(socket, block, position);
            consumed.advanceTo(position + BLOCK_BYTES);
        }
    }

    /** A block begins with its position and ends with its checksum. */
    private static void receive(SocketChannel socket, ByteBuffer block, long position) throws IOException {
        for (block.clear(); block.hasRemaining(); ) {
            if (socket.read(block) < 0) {
                throw new EOFException("the socket closed at " + position);
            }
        }
        block.flip();
        if (block.getLong(0) != position || block.getInt(PAYLOAD_BYTES) != checksum(block)) {
            throw new IOException("the block at " + position + " is not the one that was sent");
        }
    }

    private static int checksum(ByteBuffer block) {
        CRC32C crc = new CRC32C();
        crc.update(block.slice(0, PAYLOAD_BYTES));
        return (int) crc.getValue();
    }

    private static void start(String name, Stage stage) {
        Thread.ofPlatform().daemon().name(name).start(() -> {
            try {
                stage.run();
            } catch (IOException | InterruptedException | RuntimeException e) {
                System.getLogger(BarePipeline.class.getName()).log(System.Logger.Level.ERROR, name + " failed", e);
                System.exit(1);
            }
        });
    }

    private interface Stage {
        void run() throws IOException, InterruptedException;
    }

    /** How many bytes have passed a stage. */
    private static final class Position {
        private long bytes;

        synchronized void advanceTo(long reached) {
            bytes = reached;
            notifyAll();
        }

        /** Returns the position, once it is at least that. */
        synchronized long await(long least) throws InterruptedException {
            while (bytes < least) {
                wait();
            }
            return bytes;
        }
    }
}

package io.keelmq.it.compare;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DELETE_ON_CLOSE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import com.sun.management.UnixOperatingSystemMXBean;
import io.keelmq.it.compare.report.Results;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;

/** The disk and the network that the systems share, and what these can do with no broker in the way. */
final class Machine {
    private static final int MIB = 1 << 20;
    private static final Duration TRIAL = Duration.ofSeconds(2);

    private Machine() {}

    private interface Step {
        void run() throws IOException;
    }

    /** RocketMQ listens on every interface for its slave whatever it is told, and looks up outside addresses. */
    static void requireOnlyLoopback() throws IOException {
        for (NetworkInterface network : NetworkInterface.networkInterfaces().toList()) {
            if (!network.isLoopback()) {
                throw new IllegalStateException("this network namespace has the interface " + network.getName()
                        + "; use bin/benchmark compare, which makes one with only loopback");
            }
        }
    }

    static String describe() {
        var system = (UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        return "%d cores, %d GiB, Linux %s, Java %s, at most %d open files a process"
                .formatted(
                        system.getAvailableProcessors(),
                        Math.round(system.getTotalMemorySize() / 1024.0 / MIB),
                        system.getVersion(),
                        System.getProperty("java.version"),
                        system.getMaxFileDescriptorCount());
    }

    static Results.Limits measureLimits(Path directory) throws IOException {
        return new Results.Limits(
                syncedWritesPerSecond(directory, 64 * MIB, 16) * 64,
                1e6 / syncedWritesPerSecond(directory, 4096, 1024),
                transfersPerSecond(MIB, false),
                1e6 / transfersPerSecond(1024, true));
    }

    /** Writes out every dirty page, so that no run pays for the one before it. */
    static void sync(Path directory) throws IOException, InterruptedException {
        run("sync", "--file-system", directory.toString());
    }

    static void delete(Path directory) throws IOException, InterruptedException {
        run("rm", "-rf", "--", directory.toString());
    }

    /** Leaves out the processes that have ended. */
    static void signal(String name, List<Process> processes) throws IOException, InterruptedException {
        String ids = processes.stream()
                .filter(Process::isAlive)
                .map(process -> Long.toString(process.pid()))
                .collect(joining(" "));
        if (!ids.isEmpty()) {
            run("sh", "-c", "kill -s " + name + " " + ids);
        }
    }

    private static void run(String... command) throws IOException, InterruptedException {
        if (new ProcessBuilder(command).inheritIO().start().waitFor() != 0) {
            throw new IOException(String.join(" ", command) + " failed");
        }
    }

    /** Goes round a file that is in the page cache already, so that finding memory is not taken for the disk's work. */
    private static double syncedWritesPerSecond(Path directory, int bytes, int blocks) throws IOException {
        ByteBuffer block = noise(bytes);
        try (FileChannel file = FileChannel.open(directory.resolve("limit"), CREATE_NEW, WRITE, DELETE_ON_CLOSE)) {
            Step write = () -> {
                file.position(file.position() % ((long) bytes * blocks));
                for (block.clear(); block.hasRemaining(); ) {
                    file.write(block);
                }
                file.force(false);
            };
            for (int i = 0; i < blocks; i++) {
                write.run();
            }
            return perSecond(write);
        }
    }

    private static double transfersPerSecond(int bytes, boolean echoed) throws IOException {
        var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        try (ServerSocketChannel server = ServerSocketChannel.open().bind(loopback);
                SocketChannel near = SocketChannel.open(server.getLocalAddress())) {
            near.setOption(StandardSocketOptions.TCP_NODELAY, true);
            SocketChannel far = server.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
            Thread.ofPlatform().daemon().start(() -> receive(far, bytes, echoed));
            ByteBuffer block = noise(bytes);
            return perSecond(() -> {
                near.write(block.clear());
                if (echoed && !fill(near, block)) {
                    throw new IOException("the echo has ended");
                }
            });
        }
    }

    private static void receive(SocketChannel socket, int bytes, boolean echoed) {
        try (socket) {
            ByteBuffer block = ByteBuffer.allocateDirect(bytes);
            while (fill(socket, block)) {
                if (echoed) {
                    socket.write(block.flip());
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static boolean fill(SocketChannel socket, ByteBuffer block) throws IOException {
        for (block.clear(); block.hasRemaining(); ) {
            if (socket.read(block) < 0) {
                return false;
            }
        }
        return true;
    }

    private static double perSecond(Step step) throws IOException {
        long startNanos = System.nanoTime();
        long steps = 0;
        while (System.nanoTime() - startNanos < TRIAL.toNanos()) {
            step.run();
            steps++;
        }
        return steps * 1e9 / (System.nanoTime() - startNanos);
    }

    private static ByteBuffer noise(int bytes) {
        byte[] noise = new byte[bytes];
        new SplittableRandom(1).nextBytes(noise);
        return ByteBuffer.allocateDirect(bytes).put(noise);
    }
}

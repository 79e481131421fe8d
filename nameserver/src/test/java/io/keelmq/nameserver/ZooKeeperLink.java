package io.keelmq.nameserver;

import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;

/** A TCP proxy in front of ZooKeeper, which can hold its replies back or be cut. */
final class ZooKeeperLink implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final Semaphore replies = new Semaphore(1);
    private final Address target;
    private volatile boolean cut;

    ZooKeeperLink(Address target) throws IOException {
        this.target = target;
        Thread.startVirtualThread(this::accept);
    }

    String address() {
        return "127.0.0.1:" + listener.getLocalPort();
    }

    void holdReplies() {
        replies.acquireUninterruptibly();
    }

    void passReplies() {
        replies.release();
    }

    void cut() throws IOException {
        cut = true;
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    void mend() {
        cut = false;
    }

    private void accept() {
        while (!listener.isClosed()) {
            try {
                Socket caller = listener.accept();
                sockets.add(caller);
                if (cut) {
                    caller.close();
                    continue;
                }
                Socket server = new Socket(InetAddress.getLoopbackAddress(), target.port());
                sockets.add(server);
                Thread.startVirtualThread(() -> copy(caller, server, new Semaphore(1)));
                Thread.startVirtualThread(() -> copy(server, caller, replies));
            } catch (IOException closed) {
                return;
            }
        }
    }

    private static void copy(Socket from, Socket to, Semaphore gate) {
        byte[] bytes = new byte[16 * 1024];
        try (from;
                to) {
            for (int n = from.getInputStream().read(bytes);
                    n >= 0;
                    n = from.getInputStream().read(bytes)) {
                gate.acquireUninterruptibly();
                gate.release();
                to.getOutputStream().write(bytes, 0, n);
            }
        } catch (IOException expected) {
            // Either end, or a cut, has closed the connection.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cut();
    }
}

package io.keelmq.nameserver.zookeeper;

import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.config.DataDirectory;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.http.StatusServer;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Transport;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.File;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ServerSocket;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.zookeeper.server.NIOServerCnxnFactory;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZKDatabase;
import org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;
import org.apache.zookeeper.server.quorum.QuorumPeer;
import org.apache.zookeeper.server.quorum.QuorumPeer.QuorumServer;
import org.apache.zookeeper.server.quorum.QuorumPeerConfig;
import org.apache.zookeeper.server.quorum.flexible.QuorumMaj;
import org.apache.zookeeper.util.ServiceUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Apache ZooKeeper's own server, alone or as a member of an ensemble. Unlike its defaults, it opens no admin server,
 * binds only the address it is given, purges old snapshots, sets no limit on connections from one address, and reports
 * a fatal error through {@link #stopped()} instead of ending the JVM.
 */
public final class EmbeddedZooKeeper implements AutoCloseable {
    private static final Setting<Path> DIR = Setting.path("dir", null, "The directory for ZooKeeper's data.");
    private static final Setting<Address> LISTEN =
            Setting.address("listen", "127.0.0.1:2181", "Where nameservers connect.");
    private static final Setting<List<Address>> ENSEMBLE = Setting.addresses(
            "ensemble",
            null,
            "Every member's address, in the same order on each; members talk one and three ports above theirs.");
    private static final Setting<Integer> ID =
            Setting.integer("id", null, "This member's place in `ensemble`, from 1; by default the place of `listen`.");
    public static final List<Setting<?>> SETTINGS = Stream.of(
                    List.<Setting<?>>of(DIR, LISTEN, StatusServer.LISTEN, ENSEMBLE, ID),
                    AuthSettings.ALL,
                    TlsSettings.ALL)
            .flatMap(List::stream)
            .toList();

    private static final Logger LOG = LoggerFactory.getLogger(EmbeddedZooKeeper.class);
    private static final int TICK_MILLIS = 500;
    private static final int MAX_SESSION_MILLIS = 60_000;
    private static final int JOIN_LIMIT_TICKS = 40;
    private static final int SYNC_LIMIT_TICKS = 8;
    private static final int UNLIMITED_CONNECTIONS = 0;
    private static final int DEFAULT_BACKLOG = -1;
    private static final int MAX_LOG_KIB_BETWEEN_SNAPSHOTS = 32 * 1024;
    private static final int LOG_PREALLOCATION_KIB = 4 * 1024;

    /** Kept in heap for members that fall behind. ZooKeeper's 500, of up to 1 MB each, could fill any heap of ours. */
    private static final int RECENT_TRANSACTIONS = 8;

    private static final int FAST_LEADER_ELECTION = 3;

    /** ZooKeeper has one exit hook for the whole JVM, and does not tell it which server has failed. */
    private static final Set<EmbeddedZooKeeper> RUNNING = ConcurrentHashMap.newKeySet();

    static {
        System.setProperty("zookeeper.admin.enableServer", "false");
        System.setProperty("zookeeper.snapSizeLimitInKb", Integer.toString(MAX_LOG_KIB_BETWEEN_SNAPSHOTS));
        System.setProperty("zookeeper.preAllocSize", Integer.toString(LOG_PREALLOCATION_KIB));
        // It would keep the last 400 answers, whatever their size, and a nameserver reads each znode only once a term.
        System.setProperty("zookeeper.maxResponseCacheSize", "0");
        System.setProperty("zookeeper.maxGetChildrenResponseCacheSize", "0");
        System.setProperty("zookeeper.maxCnxns", Integer.toString(UNLIMITED_CONNECTIONS));
        ServiceUtils.setSystemExitProcedure(code -> RUNNING.forEach(server -> server.fail("exit code " + code)));
    }

    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final Tls tls;
    private Address address;

    private EmbeddedZooKeeper(Address listen, Tls tls) {
        this.tls = tls;
        this.address = listen;
    }

    /** Returns once the port is open. A member of an ensemble answers on it when a majority is up. */
    public static EmbeddedZooKeeper start(Settings settings) throws IOException {
        settings.check(SETTINGS);
        EmbeddedZooKeeper server = new EmbeddedZooKeeper(settings.get(LISTEN), TlsSettings.read(settings, List.of()));
        try {
            server.open(settings);
            return server;
        } catch (IOException | RuntimeException e) {
            server.close();
            throw e;
        }
    }

    /** Throws if it could not start with these settings, as far as that shows without its ports and its directory. */
    public static void check(Settings settings) throws IOException {
        var _ = settings.check(SETTINGS).get(DIR);
        var _ = AuthSettings.clusterSecret(settings);
        var _ = TlsSettings.read(settings, List.of());
        var _ = checkedId(settings);
    }

    public Address address() {
        return address;
    }

    /** Completes after {@link #close()}, or exceptionally on a fatal error. */
    public CompletableFuture<Void> stopped() {
        return stopped;
    }

    /** This member's place in its ensemble, or 0 without one, if it may listen where it is told to. */
    private static int checkedId(Settings settings) throws IOException {
        List<Address> ensemble = settings.find(ENSEMBLE).orElse(List.of());
        int id = ensemble.isEmpty() ? 0 : placeIn(ensemble, settings);
        AuthSettings.checkExposure(settings, List.of(LISTEN, StatusServer.LISTEN));
        if (ensemble.size() > 1 && !TlsSettings.isOn(settings)) {
            AuthSettings.checkExposure(settings, ENSEMBLE.key(), ensemble.get(id - 1));
        }
        return id;
    }

    private void open(Settings settings) throws IOException {
        List<Address> ensemble = settings.find(ENSEMBLE).orElse(List.of());
        int id = checkedId(settings);
        ClusterSecret secret = AuthSettings.clusterSecret(settings);
        if (secret.isSet()) {
            parts.push(SessionCheck.require(secret, TlsSettings.isOn(settings) || settings.get(AuthSettings.INSECURE)));
            if (!TlsSettings.isOn(settings)) {
                parts.push(ZooKeeperSasl.useInServer(secret));
            }
        }
        File dir = lock(settings.get(DIR));
        FileTxnSnapLog files = new FileTxnSnapLog(dir, dir);
        parts.push(files::close);
        DataDirectory.makePrivate(dir.toPath(), Set.of("lock", "version-2"));
        ServerCnxnFactory connections = listen();
        StatusServer status = StatusServer.start(settings, address, "zookeeper");
        parts.push(status);
        ZooKeeperStatus.report(connections, dir, status);
        RUNNING.add(this);
        if (ensemble.size() > 1) {
            QuorumPeer peer = secret.isSet() && tls.equals(Tls.OFF) ? ZooKeeperSasl.member(secret) : new QuorumPeer();
            joinEnsemble(peer, files, connections, ensemble, id);
        } else {
            serveAlone(files, connections);
        }
        address = address.withPort(connections.getLocalPort());

        tidy(new DataFiles(files), connections);
    }

    private void tidy(DataFiles files, ServerCnxnFactory connections) {
        ScheduledExecutorService thread =
                Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("keelmq-zookeeper-files", true));
        parts.push(thread);
        var _ = thread.scheduleWithFixedDelay(
                () -> {
                    try {
                        if (connections.getZooKeeperServer() instanceof ZooKeeperServer server && server.isRunning()) {
                            files.purge();
                            files.erase(server);
                        }
                    } catch (IOException | RuntimeException e) {
                        LOG.warn("Could not delete ZooKeeper's old files: {}", e.toString());
                    }
                },
                1,
                1,
                TimeUnit.SECONDS);
    }

    private static int placeIn(List<Address> ensemble, Settings settings) {
        Address address = settings.get(LISTEN);
        int id = settings.find(ID).orElseGet(() -> ensemble.indexOf(address) + 1);
        if (id < 1 || id > ensemble.size()) {
            throw new ConfigException("cannot tell which member of " + ensemble + " listens on " + address
                    + "; set 'id' to its place in 'ensemble', from 1 to " + ensemble.size());
        }
        return id;
    }

    private File lock(Path dir) throws IOException {
        FileChannel lock;
        try {
            Files.createDirectories(dir);
            lock = FileChannel.open(dir.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        } catch (IOException e) {
            throw new IOException("cannot write in " + dir + " (" + e + "); change 'dir'", e);
        }
        parts.push(lock);
        String taken = "another ZooKeeper is using " + dir + "; stop it or change 'dir'";
        try {
            if (lock.tryLock() == null) {
                throw new IOException(taken);
            }
        } catch (OverlappingFileLockException e) {
            throw new IOException(taken, e);
        }
        return dir.toFile();
    }

    private ServerCnxnFactory listen() throws IOException {
        if (tls instanceof TlsContext context) {
            return listenWithTls(context);
        }
        ServerCnxnFactory connections = new NIOServerCnxnFactory();
        try {
            connections.configure(address.resolve(), UNLIMITED_CONNECTIONS);
        } catch (IOException e) {
            throw Transport.cannotListen(address, LISTEN.key(), e);
        }
        parts.push(connections::shutdown);

        return connections;
    }

    /** This kind binds only when the server starts, and takes a refusal badly, so the port is tried here first. */
    private ServerCnxnFactory listenWithTls(TlsContext context) throws IOException {
        try (ServerSocket trial = new ServerSocket()) {
            trial.setReuseAddress(true);
            trial.bind(address.resolve());
        } catch (IOException e) {
            throw Transport.cannotListen(address, LISTEN.key(), e);
        }
        ServerCnxnFactory connections = ZooKeeperTls.serverConnections(context);
        parts.push(connections::shutdown);
        connections.configure(address.resolve(), UNLIMITED_CONNECTIONS, DEFAULT_BACKLOG, true);
        return connections;
    }

    private void serveAlone(FileTxnSnapLog files, ServerCnxnFactory connections) throws IOException {
        ZooKeeperServer server = new ZooKeeperServer(files, TICK_MILLIS, "") {
            @Override
            protected void setState(State next) {
                super.setState(next);
                if (next == State.ERROR) {
                    fail("one of its threads died");
                }
            }
        };
        server.setZKDatabase(database(files));
        server.setMaxSessionTimeout(MAX_SESSION_MILLIS);
        try {
            connections.startup(server);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while ZooKeeper was starting");
        }
    }

    private void joinEnsemble(
            QuorumPeer peer, FileTxnSnapLog files, ServerCnxnFactory connections, List<Address> ensemble, int id)
            throws IOException {
        peer.setMyid(id);
        peer.setTxnFactory(files);
        peer.setZKDatabase(database(files));
        if (tls instanceof TlsContext context) {
            peer.setSecureCnxnFactory(connections);
            ZooKeeperTls.secure(peer, context, ensemble);
        } else {
            peer.setCnxnFactory(connections);
        }
        peer.setElectionType(FAST_LEADER_ELECTION);
        peer.setTickTime(TICK_MILLIS);
        peer.setInitLimit(JOIN_LIMIT_TICKS);
        peer.setSyncLimit(SYNC_LIMIT_TICKS);
        peer.setMaxSessionTimeout(MAX_SESSION_MILLIS);
        peer.setQuorumListenOnAllIPs(address.isWildcard());
        peer.setMultiAddressEnabled(false);
        peer.setQuorumVerifier(new QuorumMaj(members(ensemble)), false);
        peer.initialize();
        peer.start();
        parts.push(() -> {
            peer.shutdown();
            peer.join(JOIN_LIMIT_TICKS * TICK_MILLIS);
        });
    }

    private static ZKDatabase database(FileTxnSnapLog files) {
        ZKDatabase database = new ZKDatabase(files);
        database.commitLogCount = RECENT_TRANSACTIONS;
        return database;
    }

    private static Map<Long, QuorumServer> members(List<Address> ensemble) {
        Map<Long, QuorumServer> members = new HashMap<>();
        for (Address member : ensemble) {
            long id = members.size() + 1L;
            try {
                members.put(
                        id,
                        new QuorumServer(
                                id,
                                member.neighbour(1) + ":" + member.neighbour(3).port()));
            } catch (QuorumPeerConfig.ConfigException e) {
                throw new ConfigException("ensemble: " + e.getMessage(), e);
            }
        }
        return members;
    }

    private void fail(String cause) {
        stopped.completeExceptionally(new IOException("ZooKeeper failed (" + cause + "); its log says why"));
    }

    @Override
    public synchronized void close() {
        RUNNING.remove(this);
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("ZooKeeper did not stop cleanly", e);
            }
        }
        stopped.complete(null);
    }
}

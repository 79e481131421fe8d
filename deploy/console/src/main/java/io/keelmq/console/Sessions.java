package io.keelmq.console;

import io.keelmq.client.AuthenticationException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.UnavailableException;
import java.security.SecureRandom;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Who is logged in. A cluster without authentication has one session, which all visitors share. */
final class Sessions implements AutoCloseable {
    private static final int MAX_SESSIONS = 50;
    private static final int MAX_OF_ONE_USER = 5;
    private static final int MAX_LOGINS_AT_ONCE = 4;
    private static final int SWEEP_SECONDS = 30;
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Supplier<KeelClient.Builder> cluster;
    private final boolean mayBeAnonymous;
    private final Semaphore logins = new Semaphore(MAX_LOGINS_AT_ONCE);
    private final Map<String, Session> byToken = new ConcurrentHashMap<>();
    private final ScheduledExecutorService sweeper = Executors.newSingleThreadScheduledExecutor(
            Thread.ofPlatform().name("keelmq-console-sessions").daemon().factory());

    private volatile @Nullable Session anonymous;
    private volatile boolean secured;

    Sessions(Supplier<KeelClient.Builder> cluster, boolean mayBeAnonymous) {
        this.cluster = cluster;
        this.mayBeAnonymous = mayBeAnonymous;
        var _ = sweeper.scheduleWithFixedDelay(this::sweep, SWEEP_SECONDS, SWEEP_SECONDS, TimeUnit.SECONDS);
    }

    static String newToken() {
        byte[] token = new byte[24];
        RANDOM.nextBytes(token);
        return HexFormat.of().formatHex(token);
    }

    /** Refuses early what every request would refuse. */
    void checkIfReachable() {
        try {
            if (!mayBeAnonymous) {
                probe();
            }
        } catch (UnavailableException e) {
            LoggerFactory.getLogger(Sessions.class).warn("The cluster does not answer yet: {}", e.getMessage());
        }
    }

    /** Null if the visitor must log in. */
    @Nullable
    Session find(@Nullable String token) {
        Session session = token == null ? null : byToken.get(token);
        if (session != null && !session.hasExpired()) {
            return session;
        }
        return secured || anonymous != null ? anonymous : connecting(this::openAnonymous);
    }

    /** Returns the new session's token. */
    String logIn(String user, String secret) {
        return connecting(() -> {
            // A cluster that has lost its authentication would take any secret.
            if (!probe()) {
                throw new IllegalArgumentException("this cluster has no authentication, and needs no login");
            }
            Session session =
                    new Session(user, cluster.get().credentials(user, secret).connect());
            endOldest(other -> user.equals(other.user), MAX_OF_ONE_USER);
            endOldest(_ -> true, MAX_SESSIONS);
            String token = newToken();
            byToken.put(token, session);
            return token;
        });
    }

    void end(Session session) {
        byToken.values().remove(session);
        if (session.equals(anonymous)) {
            anonymous = null;
        }
        session.close();
    }

    @Override
    public void close() {
        sweeper.shutdownNow();
        Stream.concat(byToken.values().stream(), Stream.ofNullable(anonymous)).forEach(this::end);
    }

    private void sweep() {
        try {
            byToken.values().stream().filter(Session::hasExpired).forEach(this::end);
            if (anonymous != null) {
                probe();
            }
        } catch (RuntimeException e) {
            // To throw would end the sweeping for good.
            LoggerFactory.getLogger(Sessions.class).debug("Cannot tell whether the cluster needs a login now", e);
        }
    }

    private @Nullable Session openAnonymous() {
        if (!probe()) {
            Session opened = new Session(null, cluster.get().connect());
            synchronized (this) {
                if (anonymous == null) {
                    anonymous = opened;
                    return opened;
                }
            }
            opened.close();
        }
        return anonymous;
    }

    /**
     * Finds out whether the cluster needs a login. It does not if it accepts a made-up login. Getting in with none would
     * prove nothing: the console's own certificate may name a user, whose rights every visitor would then have.
     */
    private boolean probe() {
        try {
            cluster.get().connect().close();
            cluster.get().credentials("console-probe", newToken()).connect().close();
        } catch (AuthenticationException refused) {
            secured = true;
            if (anonymous instanceof Session shared) {
                end(shared);
            }
            return true;
        }
        secured = false;
        if (!mayBeAnonymous) {
            throw new IllegalArgumentException(
                    "the console is open to the network, and the cluster has no authentication;"
                            + " turn that on, or give --allow-anonymous to let everyone in");
        }
        return false;
    }

    /** Each attempt makes a client with threads of its own, and anyone can start one without logging in. */
    private <T extends @Nullable Object> T connecting(Supplier<T> attempt) {
        if (!logins.tryAcquire()) {
            throw new UnavailableException("too many visitors are connecting at once; try again");
        }
        try {
            return attempt.get();
        } finally {
            logins.release();
        }
    }

    private void endOldest(Predicate<Session> among, int limit) {
        byToken.values().stream()
                .filter(among)
                .sorted(Comparator.comparing(Session::idle))
                .skip(limit - 1L)
                .forEach(this::end);
    }
}

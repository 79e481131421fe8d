package io.keelmq.proto.auth;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.protobuf.ByteString;
import io.keelmq.proto.access.ScramVerifier;
import io.keelmq.proto.access.User;
import io.keelmq.proto.base.Credentials;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.login.ScramServer;
import io.keelmq.proto.login.Seal;
import io.keelmq.proto.login.ServerLogin;
import io.keelmq.proto.login.Verifiers;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns credentials into a {@link Login}, without ever blocking its caller.
 *
 * <p>SCRAM costs a server no hashing. A plain secret does, so it is hashed on a small pool, and the verdict is
 * remembered. Both count as {@link Guesses} of their address, unless they come with a ticket.
 */
public final class Authenticator implements AutoCloseable {
    private static final String TICKET = "ticket 2";
    private static final String SESSION = "session";
    private static final String SALT = "salt";
    private static final String ATTEMPT = "attempt";
    private static final int MAX_THREADS = 4;
    private static final int MAX_WAITING = 64;
    private static final int MAX_VERDICTS = 20_000;

    private final ClusterSecret clusterSecret;
    private final boolean insecure;
    private final List<ScramVerifier> adminVerifiers;
    private final List<ScramVerifier> adminVerifiers512;
    private final ThreadPoolExecutor hashers;
    private final Guesses guesses = new Guesses();
    private final AtomicLong hashes = new AtomicLong();

    /** By a keyed digest of user, salt and plain secret, least recently used first. Guarded by this. */
    private final Map<ByteString, CompletableFuture<Boolean>> verdicts = new LinkedHashMap<>(16, 0.75f, true);

    /** {@code insecure} accepts plain secrets that the network could read. */
    public Authenticator(ClusterSecret clusterSecret, boolean insecure) {
        this.clusterSecret = clusterSecret;
        this.insecure = insecure;
        // Its salt changes with the secrets, so that a client that was refused tries again when they do.
        adminVerifiers = clusterSecret.revealAll().stream()
                .map(secret -> Verifiers.sha256(
                        secret, salt(String.join("\n", clusterSecret.revealAll())), Verifiers.ITERATIONS))
                .toList();
        adminVerifiers512 = clusterSecret.revealAll().stream()
                .map(secret -> Verifiers.sha512(secret, adminVerifiers.get(0).getSalt(), Verifiers.ITERATIONS))
                .toList();
        int threads = Math.max(1, Math.min(MAX_THREADS, Runtime.getRuntime().availableProcessors() / 2));
        hashers = new ThreadPoolExecutor(
                threads,
                threads,
                1,
                TimeUnit.MINUTES,
                new ArrayBlockingQueue<>(MAX_WAITING),
                new DefaultThreadFactory("keelmq-login", true));
        hashers.allowCoreThreadTimeOut(true);
    }

    public static Authenticator of(Settings settings) {
        return new Authenticator(AuthSettings.clusterSecret(settings), settings.get(AuthSettings.INSECURE));
    }

    public void reportTo(MeterRegistry metrics) {
        FunctionCounter.builder("keelmq.login.hashes", hashes, AtomicLong::get)
                .description("Plain secrets that were hashed to check a login.")
                .register(metrics);
    }

    /** Whether these credentials go to {@link #challenge}. All others go to {@link #logIn}. */
    public boolean needsChallenge(Credentials given) {
        return clusterSecret.isSet() && !given.getScram().isEmpty();
    }

    /** Begins a login by SCRAM. */
    public Challenge challenge(Credentials first, Origin origin, Function<String, @Nullable User> users) {
        return new Challenge(first, false, origin, users);
    }

    /** As {@link #challenge}, with SHA-512. A user from release 1 has no such verifier until its secret is next set. */
    public Challenge challenge512(Credentials first, Origin origin, Function<String, @Nullable User> users) {
        return new Challenge(first, true, origin, users);
    }

    public boolean takesReadableSecrets() {
        return insecure;
    }

    /** Whether the cluster has authentication. */
    public boolean isOn() {
        return clusterSecret.isSet();
    }

    /**
     * A login by certificate or by plain secret. The future fails with a {@link ProblemException}, and is already
     * complete unless a hash is needed.
     */
    public CompletableFuture<Login> logIn(Credentials given, Origin origin, Function<String, @Nullable User> users) {
        if (!clusterSecret.isSet()) {
            return completedFuture(Login.UNRESTRICTED);
        }
        if (given.getUser().isEmpty()) {
            return byCertificate(origin.certified(), users.apply(origin.certified()));
        }
        if (!origin.confidential() && !insecure) {
            return failedFuture(
                    ProblemException.permanent(
                            ProblemCode.UNAUTHENTICATED,
                            "the secret crossed the network readable, as release 1's SDK sends it; upgrade the SDK or turn TLS on, and then change the secret"));
        }
        User user = withSecret(given.getUser(), users);
        Login login = new Login(user);
        ByteString attempt = clusterSecret.sign(
                ATTEMPT, clusterSecret.sign(ATTEMPT, login.identity()).concat(given.getSecret()));
        try {
            return verdict(attempt, guesser(login, given, origin), () -> check(user, given.getSecret()))
                    .thenCompose(good -> good ? completedFuture(login) : failedFuture(ScramServer.wrongSecret()));
        } catch (ProblemException barred) {
            return failedFuture(barred);
        } catch (RejectedExecutionException full) {
            return failedFuture(ProblemException.retriable(
                    ProblemCode.UNAVAILABLE, MAX_WAITING + " logins are waiting to be checked; try again"));
        }
    }

    /** Stands for the login in later calls. {@code connection} is an id that no other connection ever has. */
    public ByteString session(Login login, String connection) {
        return clusterSecret.sign(SESSION + " " + connection, login.identity());
    }

    /** The login that a {@link #session} stands for. Throws if that was another connection's, or has ended. */
    public Login resume(Credentials given, String connection, Function<String, @Nullable User> users) {
        if (clusterSecret.isSet()) {
            Login login = new Login(withSecret(given.getUser(), users));
            if (clusterSecret.verifies(SESSION + " " + connection, login.identity(), given.getSession())) {
                return login;
            }
        }
        throw ProblemException.retriable(
                ProblemCode.UNKNOWN_SESSION, "this connection has no such login; log in again");
    }

    /** Lets a client that has logged in do so again from an address that others' guesses have barred. */
    public ByteString ticket(Login login) {
        return clusterSecret.sign(TICKET, login.identity());
    }

    /** Opens what this user's client has sealed. */
    public Seal sealOf(Login login, Function<String, @Nullable User> users) {
        return Seal.ofLogin(verifiers(withSecret(login.user(), users)).stream()
                .map(ScramVerifier::getServerKey)
                .filter(key -> !key.isEmpty())
                .toList());
    }

    /** The problem with which a future of {@link #logIn} failed. */
    public static ProblemException refusal(Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? failure.getCause() : failure;
        return cause instanceof ProblemException problem
                ? problem
                : ProblemException.retriable(ProblemCode.INTERNAL, "the server could not check the secret: " + cause);
    }

    @Override
    public void close() {
        hashers.shutdownNow();
    }

    /** A name that has no stored secret gets a record without one. */
    private static User withSecret(String name, Function<String, @Nullable User> users) {
        User known = name.equals(Login.ADMIN) || name.equals(ServerLogin.NAME) ? null : users.apply(name);
        return known != null && known.hasSecret()
                ? known
                : User.newBuilder().setName(name).build();
    }

    /** An unknown user gets a steady salt and no key, so that a challenge does not tell who exists. */
    private List<ScramVerifier> verifiers(User user) {
        return verifiers(user, false);
    }

    private List<ScramVerifier> verifiers(User user, boolean sha512) {
        return switch (user.getName()) {
            case Login.ADMIN -> sha512 ? adminVerifiers512 : adminVerifiers;
            case ServerLogin.NAME -> ServerLogin.verifiers(clusterSecret);
            default ->
                List.of(Seal.ofCluster(clusterSecret)
                        .open(user.getName(), user.getSecret())
                        .filter(both -> !sha512 || both.hasSha512())
                        .map(both -> sha512 ? both.getSha512() : both.getSha256())
                        .orElseGet(() -> ScramVerifier.newBuilder()
                                .setSalt(salt(sha512 ? "512 " + user.getName() : user.getName()))
                                .setIterations(Verifiers.ITERATIONS)
                                .build()));
        };
    }

    private ByteString salt(String of) {
        return clusterSecret.sign(SALT, ByteString.copyFromUtf8(of)).substring(0, Verifiers.SALT_BYTES);
    }

    private static CompletableFuture<Login> byCertificate(String name, @Nullable User user) {
        if (user != null && !user.hasSecret()) {
            return completedFuture(new Login(user));
        }
        return failedFuture(ProblemException.permanent(
                ProblemCode.UNAUTHENTICATED,
                name.isEmpty()
                        ? "this cluster needs a login; give a user and a secret, or a client certificate"
                        : "the certificate names " + Names.quote(name)
                                + ", who is no certificate user; add one with 'keelmq user create --certificate'"));
    }

    /** Whose guesses an attempt counts as. A ticket can be overheard, so its holders are limited too. */
    private String guesser(Login login, Credentials given, Origin origin) {
        return clusterSecret.verifies(TICKET, login.identity(), given.getTicket())
                ? origin.network() + " " + login.user()
                : origin.network();
    }

    private void checkMayGuess(String guesser, long nowNanos) {
        if (!guesses.allows(guesser, nowNanos)) {
            throw ProblemException.retriable(
                    ProblemCode.UNAVAILABLE,
                    "too many wrong secrets came from this address; try again in " + Guesses.INTERVAL.toSeconds()
                            + " s");
        }
    }

    /** A repeat is no new guess, so a client with an outdated secret does not bar its neighbours. */
    private synchronized CompletableFuture<Boolean> verdict(
            ByteString attempt, String guesser, Supplier<CompletableFuture<Boolean>> check) {
        long nowNanos = System.nanoTime();
        // Even a known verdict is kept back, or it would tell a right guess from the wrong ones at any rate.
        checkMayGuess(guesser, nowNanos);
        CompletableFuture<Boolean> verdict = verdicts.get(attempt);
        if (verdict == null) {
            CompletableFuture<Boolean> checked = check.get();
            guesses.count(guesser, nowNanos);
            verdict = checked.thenApply(good -> {
                if (good) {
                    guesses.forgive(guesser);
                }
                return good;
            });
            verdicts.put(attempt, verdict);
        }
        if (verdicts.size() > MAX_VERDICTS) {
            verdicts.remove(verdicts.keySet().iterator().next());
        }
        return verdict;
    }

    private CompletableFuture<Boolean> check(User user, ByteString secret) {
        if (user.getName().equals(Login.ADMIN)) {
            // The cluster secret is a random key and no password, so a slow hash would add nothing.
            return completedFuture(clusterSecret.matches(secret));
        }
        return CompletableFuture.supplyAsync(
                () -> {
                    hashes.incrementAndGet();
                    return Verifiers.matches(verifiers(user).get(0), secret.toStringUtf8());
                },
                hashers);
    }

    /** A login that has succeeded, and the message that proves the server to its client. */
    public record Accepted(Login login, String scram) {}

    /** A login by SCRAM that waits for the client's proof. Its connection drops it after one. */
    public final class Challenge {
        private final ScramServer scram;
        private final Login login;
        private final String guesser;

        private Challenge(Credentials first, boolean sha512, Origin origin, Function<String, @Nullable User> users) {
            // Looked up once, or a secret that is replaced meanwhile could log in as its successor.
            AtomicReference<User> user = new AtomicReference<>();
            scram = new ScramServer(
                    sha512,
                    first.getScram(),
                    name -> verifiers(user.updateAndGet(none -> withSecret(name, users)), sha512));
            login = new Login(requireNonNull(user.get()));
            guesser = guesser(login, first, origin);
        }

        public String scram() {
            return scram.challenge();
        }

        /** Throws a {@link ProblemException} unless the proof is right. */
        public Accepted verify(Credentials proof) {
            if (login.isServer()) {
                // Its key cannot be guessed, and no client's mistakes may keep a broker out.
                return new Accepted(login, scram.verify(proof.getScram()).orElseThrow(ServerLogin::wrongSecret));
            }
            Optional<String> last = scram.verify(proof.getScram());
            synchronized (Authenticator.this) {
                long nowNanos = System.nanoTime();
                checkMayGuess(guesser, nowNanos);
                if (last.isEmpty()) {
                    guesses.count(guesser, nowNanos);
                }
            }
            return new Accepted(login, last.orElseThrow(ScramServer::wrongSecret));
        }
    }
}

package io.keelmq.nameserver.stream;

import io.keelmq.proto.wire.FairShare;
import io.keelmq.proto.wire.ProblemException;
import java.util.function.Function;
import java.util.function.Supplier;

/** What one call, group or catalog holds of its user's {@link FairShare}. Any thread may use it. */
public final class Account {
    private final FairShare pool;
    private final Supplier<String> user;
    private final Function<String, ProblemException> refusal;
    private long held;
    private boolean closed;

    /** {@code user} is first asked when something is added, which for a call is after its login. An empty one has no limit. */
    public Account(FairShare pool, Supplier<String> user, Function<String, ProblemException> refusal) {
        this.pool = pool;
        this.user = user;
        this.refusal = refusal;
    }

    /** Throws a {@link ProblemException}, and adds nothing, if the user would pass its share. */
    public synchronized void add(long amount) {
        if (!closed && !user.get().isEmpty()) {
            if (!pool.tryTake(user.get(), amount)) {
                throw refusal.apply(user.get());
            }
            held += amount;
        }
    }

    public synchronized void subtract(long amount) {
        set(held - Math.min(held, amount));
    }

    /** For what exists already, and so cannot be refused. */
    public synchronized void set(long amount) {
        if (!closed && amount != held && !user.get().isEmpty()) {
            pool.take(user.get(), amount - held);
            held = amount;
        }
    }

    /** Gives everything back, and ignores what is added later. */
    public synchronized void close() {
        set(0);
        closed = true;
    }
}

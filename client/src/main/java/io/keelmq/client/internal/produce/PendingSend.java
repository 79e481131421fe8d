package io.keelmq.client.internal.produce;

import io.keelmq.client.Receipt;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The future that a sender holds. It also notes where its message is, which saves an object for each. */
final class PendingSend extends ObservedFuture<Receipt> {
    /** Where the encoded message lies in its request, until that is sealed. */
    int from;

    int to;

    /** Its sender chose the queue, so it stays there if it is routed again. */
    boolean hasChosenQueue;

    /** Null once it has left its request, so that a future which the sender keeps holds nothing else. */
    @Nullable
    PendingBatch batch;

    /** Set while its failure counts as unseen. */
    volatile @Nullable Runnable onSeen;

    private volatile boolean seen;
    private int stages;

    @Override
    public <U> CompletableFuture<U> newIncompleteFuture() {
        stages++;
        return super.newIncompleteFuture();
    }

    /** As {@link #isSeen}, just before it fails. A dependent that is no stage of it is a waiting thread or an {@code allOf}. */
    boolean noteWaiters() {
        if (getNumberOfDependents() > stages) {
            seen = true;
        }
        return seen;
    }

    @Override
    void markSeen() {
        seen = true;
        Runnable listener = onSeen;
        if (listener != null) {
            listener.run();
        }
    }

    boolean isSeen() {
        return seen;
    }
}

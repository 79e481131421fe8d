package io.keelmq.client.internal.produce;

import io.keelmq.client.Receipt;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The future that a sender holds. It doubles as its batch's list node, which saves an object for each message. */
final class PendingSend extends CompletableFuture<Receipt> {
    /** Where the encoded message lies in its request, until that is sealed. */
    int from;

    int to;

    @Nullable
    PendingSend next;
}

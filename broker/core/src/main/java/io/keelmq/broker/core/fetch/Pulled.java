package io.keelmq.broker.core.fetch;

import io.keelmq.broker.core.fetch.cold.ColdPlan;
import io.keelmq.broker.core.isolation.AbortedRanges;
import io.netty.util.ReferenceCounted;
import java.util.Collection;
import java.util.List;

/**
 * What a pull has to say of one queue, at the offset that was asked for.
 *
 * @param slave for {@link Outcome#ASK_A_SLAVE}
 * @param batches whole batches without their envelopes, each a {@code ByteBuf} or a {@code FileRegion} for the receiver to release
 * @param aborted the transactions to which some of those batches belong, each once
 */
public record Pulled(
        long queue,
        long offset,
        Outcome outcome,
        String slave,
        List<ReferenceCounted> batches,
        Collection<AbortedRanges.Range> aborted) {
    public enum Outcome {
        BATCHES,
        ASK_A_SLAVE,
        /** From a slave, whenever it cannot serve or the reader has caught up. It never judges an offset. */
        ASK_THE_MASTER,
        NOT_HERE,
        OUT_OF_RANGE,
        TOPIC_DELETED,
        DENIED,
        /** Damaged, or in an archive that cannot be reached for now. */
        UNREADABLE
    }

    static Pulled of(ColdPlan.Reader cursor, Outcome outcome) {
        return new Pulled(cursor.queue, cursor.offset, outcome, "", List.of(), List.of());
    }
}

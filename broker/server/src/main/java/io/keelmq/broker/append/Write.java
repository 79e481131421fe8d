package io.keelmq.broker.append;

import io.keelmq.proto.base.Problem;

/** A request that waits its turn at the log. Exactly one of {@link #append} and {@link #refuse} is called. */
interface Write {
    /** At least the bytes of records that it will append. */
    int bytes();

    /** Sends are the first to be refused as the disk fills. */
    boolean isSend();

    /** Returns whether its answer waits for an fsync on every in-sync replica. */
    boolean append();

    void refuse(Problem problem);
}

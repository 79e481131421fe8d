package io.keelmq.nameserver.zookeeper;

/**
 * Where a term began in ZooKeeper's own history, which tells whether the whole ensemble has restarted since an earlier
 * term. ZooKeeper has no call for that, but two of its numbers show it.
 *
 * @param zxid the transaction that began the term
 * @param watchingSinceZxid from when this nameserver has watched ZooKeeper
 * @param seenRestored whether it has seen newer data than there is now
 */
public record Beginning(boolean standalone, long sessionId, long zxid, long watchingSinceZxid, boolean seenRestored) {
    /** A server's first session id is its start time in milliseconds, shifted by 16 bits, and it counts up from there. */
    private static final long SESSIONS_OF_ONE_RUN = 1 << 16;

    /** Tells this term from one of the same number that a restore has undone. */
    public long termId() {
        return sessionId ^ Long.reverse(zxid);
    }

    /** False if ZooKeeper may have been stopped and given other data since the term that began so. */
    public boolean continues(long earlierSessionId, long earlierZxid) {
        if (seenRestored) {
            return false;
        }
        if (standalone || zxid >>> Integer.SIZE == 0) {
            return Math.abs(sessionId - earlierSessionId) < SESSIONS_OF_ONE_RUN;
        }
        // The upper half of a zxid numbers the ensemble's leaders. A nameserver that has watched since the earlier
        // term's leader would have seen a restore.
        return earlierZxid != 0 && watchingSinceZxid >>> Integer.SIZE <= earlierZxid >>> Integer.SIZE;
    }
}

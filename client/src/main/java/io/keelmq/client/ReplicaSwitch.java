package io.keelmq.client;

/**
 * Some queues of one shard have moved from one broker to another.
 *
 * @param queues how many moved together
 */
public record ReplicaSwitch(String shard, String from, String to, Reason reason, int queues) {
    /** Why they left. */
    public enum Reason {
        /** They lagged past the threshold on the master. */
        LAGGING,
        /** They came within half the threshold. */
        CAUGHT_UP,
        /** The broker died, froze, lost its role or did not hold their messages. */
        UNAVAILABLE,
        /** The broker's copy failed its checksum. */
        DAMAGED,
        /** They were moved forward, to offsets that only the master is sure to have. If they still lag, they leave it again. */
        SEEK
    }
}

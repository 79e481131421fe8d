package io.keelmq.client;

/** When a send is acknowledged, and so what it survives. */
public enum Durability {
    /** Once it is in the master's page cache. Nothing is promised across a failover. */
    MEMORY,
    /**
     * Once it is committed: held by every in-sync replica, or fsynced by a master that is alone. It survives the loss
     * of either machine of a pair, and a power cut of a lone master.
     */
    SAFE,
    /** Once it is fsynced on every in-sync replica. It survives a power cut of the whole shard. */
    DISK
}

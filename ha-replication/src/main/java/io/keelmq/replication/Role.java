package io.keelmq.replication;

/** What a broker is to its shard. */
public enum Role {
    /** It follows the master, or waits for there to be one. */
    SLAVE,
    /** It is elected, and serves nothing until its epoch's opening entry is fsynced and committed. */
    ELECTED,
    MASTER
}

package io.keelmq.broker.directory;

import io.keelmq.proto.shard.ClassicGroupSync;

/** What the coordinator of Kafka's groups hears from the nameserver, on the link's thread. */
public interface GroupListener {
    /** The nameserver may be a new one, which knows only what is stored. */
    default void onRegistered() {}

    /** A native client wants a group. */
    default void onReleaseWanted(ClassicGroupSync group) {}
}

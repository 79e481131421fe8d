package io.keelmq.replication;

import io.keelmq.proto.shard.Member;

/** This broker, as each of its roles sees it. */
record Local(Member self, int minInSync, ReplicatedLog log, ReplicationListener listener, RunningTime time) {}

package io.keelmq.broker.directory;

import io.keelmq.proto.replication.PeerAnswer;
import io.keelmq.proto.replication.PeerCall;
import java.util.concurrent.CompletableFuture;

/** Calls to the masters of shards, this broker's own included. */
public interface Peers {
    /** On the log thread, where it also ends: within a few seconds, and with a {@link ProblemException} if it fails. */
    CompletableFuture<PeerAnswer> call(PeerCall call);
}

/**
 * Brokers' streams, and each shard's election connected to them and to ZooKeeper. Owned by the state thread.
 */
@NullMarked
package io.keelmq.nameserver.shard;

import org.jspecify.annotations.NullMarked;

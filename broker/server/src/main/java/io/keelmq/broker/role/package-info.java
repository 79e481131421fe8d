/** The broker as a member of its shard: the link to the nameserver, on a thread of its own, and what joins replication to the store, on the log thread. */
@NullMarked
package io.keelmq.broker.role;

import org.jspecify.annotations.NullMarked;

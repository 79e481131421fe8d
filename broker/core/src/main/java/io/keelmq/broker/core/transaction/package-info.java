/**
 * Two-phase commit across shards. A transactional id's coordinator decides, and the shards that it has written to take
 * part. Both belong to the log thread, and reach the log and each other through interfaces, so that they can be simulated.
 */
@NullMarked
package io.keelmq.broker.core.transaction;

import org.jspecify.annotations.NullMarked;

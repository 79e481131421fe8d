/**
 * The transactions that have written to this shard, and what readers may see of them. The log thread changes the state, and
 * readers take immutable views of it from any thread.
 */
@NullMarked
package io.keelmq.broker.core.isolation;

import org.jspecify.annotations.NullMarked;

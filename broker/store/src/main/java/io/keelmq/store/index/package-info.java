/**
 * The ConsumeQueue: where each queue's batches lie in the CommitLog.
 *
 * <p>The newest entries are in memory, written by the log thread and read by any. Older ones are in immutable files,
 * written by the index thread. All of it can be rebuilt from the log, so the formats are private.
 */
@NullMarked
package io.keelmq.store.index;

import org.jspecify.annotations.NullMarked;

/**
 * The CommitLog: a gapless stream of checksummed entries, kept in fixed-size segment files. Start at
 * {@link io.keelmq.store.log.CommitLog}.
 *
 * <p>The caller's one log thread appends and truncates, and any thread reads. Three threads of this package work
 * around them: the warmer ahead of the log's end, the flusher at it, and the sweeper behind it.
 */
@NullMarked
package io.keelmq.store.log;

import org.jspecify.annotations.NullMarked;

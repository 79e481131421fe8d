/**
 * The index from a message's key to its queue and offset. Each stretch of the log and each archive file has one key file,
 * which goes when its source does, so the index needs no retention, compaction or replication of its own. One thread
 * drives the {@code KeyFollower}, another the {@code KeyBackfill}, and any that may wait for the disk a {@code KeySearch}.
 */
@NullMarked
package io.keelmq.store.keys;

import org.jspecify.annotations.NullMarked;

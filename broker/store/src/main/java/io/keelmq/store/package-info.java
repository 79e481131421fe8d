/**
 * The store: one CommitLog, and everything that is derived from it.
 *
 * <p>The log thread owns the writing side of {@link io.keelmq.store.Store}. Any thread may use its {@link
 * io.keelmq.store.StoreReader}. The index thread, which the store starts, writes and deletes derived files.
 */
@NullMarked
package io.keelmq.store;

import org.jspecify.annotations.NullMarked;

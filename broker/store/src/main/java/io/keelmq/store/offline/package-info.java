/**
 * Verifies, dumps and repairs the directory of a stopped broker: the work behind {@code keelmq store}. It runs on the
 * caller's thread. Start at {@link io.keelmq.store.offline.OfflineStore}.
 */
@NullMarked
package io.keelmq.store.offline;

import org.jspecify.annotations.NullMarked;

/**
 * Internal. A message's way out: callers encode it into their shard's open request, under the buffer's lock; the
 * shard's event loop numbers, sends and retries requests; one callback thread completes the futures.
 */
@NullMarked
package io.keelmq.client.internal.produce;

import org.jspecify.annotations.NullMarked;

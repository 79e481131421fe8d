/**
 * Pushes committed batches to subscribers. A {@code FetchSession} and its cursors belong to a connection's event loop,
 * which never waits for the disk: what is in memory leaves by a {@code HotFetch}, and the rest by a {@code ColdFetch}. A {@code
 * PullSession} does the same for a client that asks for each delivery.
 */
@NullMarked
package io.keelmq.broker.core.fetch;

import org.jspecify.annotations.NullMarked;

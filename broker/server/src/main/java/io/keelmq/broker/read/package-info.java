/**
 * The broker's read path: it pushes committed batches to subscribed connections, and answers questions about offsets.
 *
 * <p>A {@code ReadSession} and its cursors belong to the connection's event loop, which never waits for the disk. What
 * is resident leaves in a {@code HotRound}. The rest is planned and read on the {@code ColdPool}, for a
 * {@code ColdLane}. {@code LagRule} decides, before anything is read, whether another replica should serve a queue.
 */
@NullMarked
package io.keelmq.broker.read;

import org.jspecify.annotations.NullMarked;

/**
 * Copies a log from a master to its slaves, and decides what is committed. Start at {@link
 * io.keelmq.replication.Replication}.
 *
 * <p>These are state machines with no thread, socket or clock of their own. The broker's log thread owns them.
 */
@NullMarked
package io.keelmq.replication;

import org.jspecify.annotations.NullMarked;

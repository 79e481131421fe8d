/**
 * Decides who is each shard's master and who is in sync. Nothing here has a thread, a socket or a clock: the active
 * nameserver calls in from one thread, and stores each new state before it tells anyone.
 */
@NullMarked
package io.keelmq.nameserver.election;

import org.jspecify.annotations.NullMarked;

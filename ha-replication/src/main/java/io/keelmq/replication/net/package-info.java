/**
 * Connects replication to Netty. Its channels live on the broker's log thread, so an entry goes from the append to the
 * socket, and an acknowledgement from the socket to the commit, with no change of thread.
 */
@NullMarked
package io.keelmq.replication.net;

import org.jspecify.annotations.NullMarked;

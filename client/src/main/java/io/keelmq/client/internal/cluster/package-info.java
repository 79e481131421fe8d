/**
 * Internal. The client's view of the cluster: the active nameserver, the routes it pushes, and connections to brokers.
 * One event loop owns the route stream and one owns each connection; the route table may be read from any thread.
 */
@NullMarked
package io.keelmq.client.internal.cluster;

import org.jspecify.annotations.NullMarked;

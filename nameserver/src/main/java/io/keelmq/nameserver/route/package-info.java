/**
 * Clients' watches, which are pushed shard routes and the topics they asked for. Owned by the state thread.
 */
@NullMarked
package io.keelmq.nameserver.route;

import org.jspecify.annotations.NullMarked;

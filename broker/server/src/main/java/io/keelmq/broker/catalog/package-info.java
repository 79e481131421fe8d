/** Which queues this shard holds, as the nameserver says. The nameserver link writes; any thread reads. */
@NullMarked
package io.keelmq.broker.catalog;

import org.jspecify.annotations.NullMarked;

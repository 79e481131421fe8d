/** Produce, Fetch, and the requests about a partition's offsets. They start and end on the connection's event loop. */
@NullMarked
package io.keelmq.broker.kafka.data;

import org.jspecify.annotations.NullMarked;

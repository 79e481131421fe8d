/** Kafka's messages to and from bytes, within bounds, and with stored batches left where they lie. */
@NullMarked
package io.keelmq.broker.kafka.wire;

import org.jspecify.annotations.NullMarked;

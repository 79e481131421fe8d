/** What every answer to a Kafka client draws on: who asks, the cluster, and the translation of failures. */
@NullMarked
package io.keelmq.broker.kafka.call;

import org.jspecify.annotations.NullMarked;

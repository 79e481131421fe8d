/** The coordinator of Kafka's groups, which runs on the log thread of a master. */
@NullMarked
package io.keelmq.broker.kafka.group;

import org.jspecify.annotations.NullMarked;

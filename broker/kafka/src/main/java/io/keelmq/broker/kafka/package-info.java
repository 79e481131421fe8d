/**
 * Kafka's protocol: a connection, its login, and the way from each request to the package that answers it. A connection belongs to
 * its event loop. Only this module uses the classes of {@code kafka-clients}, most of which are not its public API.
 */
@NullMarked
package io.keelmq.broker.kafka;

import org.jspecify.annotations.NullMarked;

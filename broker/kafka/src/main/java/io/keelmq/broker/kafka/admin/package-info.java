/** Metadata, and the requests that describe or change topics and permissions. Any broker answers them, on any thread. */
@NullMarked
package io.keelmq.broker.kafka.admin;

import org.jspecify.annotations.NullMarked;

/**
 * The two halves of a long-lived gRPC call. A conversation belongs to the state thread; any thread may use an outbox.
 */
@NullMarked
package io.keelmq.nameserver.stream;

import org.jspecify.annotations.NullMarked;

/**
 * The nameserver process. gRPC's threads only echo heartbeats and pass calls on; the state thread owns the
 * {@code Term}, which holds everything that the active nameserver knows.
 */
@NullMarked
package io.keelmq.nameserver;

import org.jspecify.annotations.NullMarked;

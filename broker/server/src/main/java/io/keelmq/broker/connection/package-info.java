/** Client connections: the handshake, and the passing of each request to the write or read path. Each belongs to its event loop. */
@NullMarked
package io.keelmq.broker.connection;

import org.jspecify.annotations.NullMarked;

/** The clients' port, its event loops, and the memory that all connections' requests share, whatever their protocol. */
@NullMarked
package io.keelmq.broker.network;

import org.jspecify.annotations.NullMarked;

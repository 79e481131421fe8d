/**
 * TLS for every kind of connection, from PEM files and with the JDK's cryptography. {@link io.keelmq.proto.tls.Tls} is
 * for any thread, and each handler belongs to its channel's event loop.
 */
@NullMarked
package io.keelmq.proto.tls;

import org.jspecify.annotations.NullMarked;

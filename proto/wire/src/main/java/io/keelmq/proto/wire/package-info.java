/** What every connection shares: frames, the handshake, problems, addresses and limits. A decoder belongs to its channel's event loop; the rest is immutable. */
@NullMarked
package io.keelmq.proto.wire;

import org.jspecify.annotations.NullMarked;

/** Byte rates for users. A rate is shared by the user's connections, and a pacer belongs to one's event loop. */
@NullMarked
package io.keelmq.broker.quota;

import org.jspecify.annotations.NullMarked;

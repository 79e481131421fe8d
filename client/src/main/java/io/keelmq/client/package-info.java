/**
 * The KeelMQ SDK. Start at {@link io.keelmq.client.KeelClient}. The packages below {@code io.keelmq.client.internal}
 * are not part of it, and may change in any release.
 */
@NullMarked
package io.keelmq.client;

import org.jspecify.annotations.NullMarked;

package io.keelmq.broker.read;

import io.netty.util.ReferenceCounted;

/**
 * Whole log entries on their way to a slave.
 *
 * @param body a {@code ByteBuf} or a {@code FileRegion}, which the receiver writes to a channel or releases
 */
public record LogChunk(int bytes, ReferenceCounted body) {}

package io.keelmq.client.internal.cluster;

import io.keelmq.client.BatchHandler;
import io.keelmq.client.Message;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Where sends and handlers' calls are observed. It names no Micrometer type, so that need not be on the class path. */
public interface Tracing {
    /** A message with the headers that carry its trace, and what to tell its failure, or null once it is stored. */
    record Send(Message message, Consumer<@Nullable Throwable> end) {}

    Send beginSend(Message message);

    /** The handler, with each call observed as a child of the send of its first message. */
    BatchHandler around(String group, BatchHandler handler);
}

package io.keelmq.it.faults;

import io.keelmq.it.faults.History.Outcome;
import java.io.IOException;
import java.util.function.Consumer;

/** An idempotent Kafka producer with {@code acks=all}, and its library's own timeouts. One thread sends. */
interface KafkaSender extends AutoCloseable {
    /** The offset of a message that was acknowledged as a duplicate, for which a broker need not give one. */
    long NO_OFFSET = -1;

    void send(int partition, byte[] body, Consumer<Outcome> outcome) throws IOException;

    /** Its requests and new connections so far. Any thread may ask. */
    long requests();

    /** Gives up whatever has no outcome yet. */
    @Override
    void close();
}

package io.keelmq.client.internal.group;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.internal.read.ReadConfig;
import java.time.Duration;

/** How a member belongs to its group. */
record GroupConfig(
        String group,
        ReadConfig reading,
        boolean changeFilter,
        String label,
        Duration sessionTimeout,
        Duration drainTimeout) {

    /** A redriven dead letter is for the group that gave up on it: the others have had it already. */
    boolean isAddressee(ReceivedMessage message) {
        byte[] addressee = message.headers().get(DeadLetter.REDRIVEN_FOR_HEADER);
        return addressee == null || group.equals(new String(addressee, UTF_8));
    }
}

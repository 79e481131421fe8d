package io.keelmq.cli.messages;

import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Conversions;
import io.keelmq.client.Message;
import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** When messages are to be delivered, if not at once. */
final class ScheduleOptions {
    @Option(names = "--delay", paramLabel = "DURATION", description = "Deliver after this long, such as 30m.")
    @Nullable
    Duration delay;

    @Option(
            names = "--deliver-at",
            paramLabel = "TIME",
            converter = Conversions.ComingTime.class,
            description = "Deliver at this time, such as 2030-01-31T09:30:00Z.")
    @Nullable
    Instant time;

    /** Whether one of the two is given. It throws if both are. */
    boolean isGiven() {
        if (delay != null && time != null) {
            throw new CommandException("give either --delay or --deliver-at, not both");
        }
        return delay != null || time != null;
    }

    void applyTo(Message.Builder message) {
        if (delay != null) {
            message.deliverAfter(delay);
        } else if (time != null) {
            message.deliverAt(time);
        }
    }
}

package io.keelmq.it.faults;

import java.time.Instant;
import java.util.List;
import java.util.Map;

/**
 * What the clients of one topic did and saw.
 *
 * @param starts the offset at which each queue stood when this history began, where that was not 0
 * @param sends every message that was sent, and what its sender was told
 * @param log what a new reader found at the end, in the order it came
 * @param reader what a reader that ran throughout was given, in that order
 * @param group what a group's handlers were given, in that order
 * @param lookups where the group's members were told that it stood, if they commit by themselves
 */
public record History(
        Map<Integer, Long> starts,
        Map<MessageId, Outcome> sends,
        List<Seen> log,
        List<Seen> reader,
        List<Seen> group,
        List<Lookup> lookups) {
    public int messages() {
        return log.size();
    }

    /** The sends that were given up, each with the reason. */
    public List<String> failures() {
        return sends.entrySet().stream()
                .filter(send -> send.getValue() instanceof Failed)
                .map(Object::toString)
                .toList();
    }

    /** A producer numbers its messages in the order it sends them. */
    record MessageId(int producer, long number) {}

    record Place(int queue, long offset) {}

    record Seen(Place place, MessageId id) {}

    /** The offset that a queue's lookup found, -1 for none, after a commit of {@code committed} was acknowledged. */
    record Lookup(Instant time, Place committed, long found) {}

    sealed interface Outcome {}

    record Acknowledged(Place place) implements Outcome {}

    record Failed(boolean mayBeStored, String reason) implements Outcome {}

    /** The future has not completed. */
    record Pending() implements Outcome {}
}

package io.keelmq.client;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A message that has the key that was looked up, and what became of it.
 *
 * @param message the message itself
 * @param groups one for each group that reads its topic and that the caller may see, in order of name
 */
public record KeyMatch(ReceivedMessage message, List<Outcome> groups) {

    public KeyMatch {
        groups = List.copyOf(groups);
    }

    /**
     * What one group did with the message.
     *
     * @param group the group's name
     * @param state as of the group's last commit
     * @param attempts how often its handler was tried, if it is stuck or dead-lettered, and otherwise 0
     * @param detail the handler's last error in those two states, or why the state is unknown
     */
    public record Outcome(
            String group,
            State state,
            int attempts,
            @Nullable String detail) {}

    /** Where a message stands in a group. */
    public enum State {
        /** The group has yet to commit it. */
        WAITING,
        /** The group's offset is past it, and it left no dead letter. That includes a group that started or was moved there. */
        HANDLED,
        /** The group does not take its tag. */
        FILTERED,
        /** The group's handler hangs or keeps failing on it, and its queue waits. */
        STUCK,
        /** The group gave up on it. The letter may have been redriven or discarded since. */
        DEAD_LETTERED,
        /** A shard could not be asked, or the caller may not read the group's dead letters. */
        UNKNOWN
    }
}

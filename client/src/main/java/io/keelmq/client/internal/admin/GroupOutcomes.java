package io.keelmq.client.internal.admin;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.KeyMatch.Outcome;
import io.keelmq.client.KeyMatch.State;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnavailableException;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.proto.wire.Names;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Works out what groups did with one key's messages, from their offsets, filters and dead letters. */
final class GroupOutcomes {
    private static final Logger LOG = LoggerFactory.getLogger(GroupOutcomes.class);

    /** Of one group and one key. */
    private static final int MAX_LETTERS = 10_000;

    private record Origin(TopicQueue queue, long offset) {}

    private final Groups groups;
    private final GroupDescriptions descriptions;
    private final KeyedMessages keys;
    private final String topic;
    private final byte[] key;

    GroupOutcomes(Groups groups, GroupDescriptions descriptions, KeyedMessages keys, String topic, byte[] key) {
        this.groups = groups;
        this.descriptions = descriptions;
        this.keys = keys;
        this.topic = topic;
        this.key = key;
    }

    List<KeyMatch> of(List<ReceivedMessage> messages) {
        if (messages.isEmpty()) {
            return List.of();
        }
        List<Progress> readers = groups.list().stream()
                .filter(group -> group.topics().contains(topic)
                        || group.prefixes().stream()
                                .anyMatch(prefix -> Names.prefixMatchesFor(group.name(), prefix, topic)))
                .map(Progress::new)
                .toList();
        List<KeyMatch> matches = new ArrayList<>();
        for (ReceivedMessage message : messages) {
            matches.add(new KeyMatch(
                    message,
                    readers.stream()
                            .flatMap(group -> group.outcomeOf(message).stream())
                            .toList()));
        }
        return matches;
    }

    /** What is known of one group. Each fact is asked for once, and only if a message needs it. */
    private final class Progress {
        private final GroupInfo group;
        private final Map<TopicQueue, Optional<GroupStatus.Queue>> queues = new HashMap<>();
        private @Nullable Map<Origin, DeadLetter> letters;

        /** Set once a shard has been waited for in vain, so that the next message does not wait again. */
        private @Nullable Outcome unavailable;

        private boolean hasAllLetters;

        Progress(GroupInfo group) {
            this.group = group;
        }

        /** Empty if the group does not read the queue after all. */
        Optional<Outcome> outcomeOf(ReceivedMessage message) {
            if (unavailable != null) {
                return Optional.of(unavailable);
            }
            try {
                return queues.computeIfAbsent(message.topicQueue(), queue -> descriptions.describe(group.name(), queue))
                        .map(queue -> judge(message, queue));
            } catch (UnknownGroupException deletedMeanwhile) {
                return Optional.empty();
            } catch (PermissionDeniedException e) {
                return Optional.of(new Outcome(group.name(), State.UNKNOWN, 0, e.getMessage()));
            } catch (UnavailableException e) {
                unavailable = new Outcome(group.name(), State.UNKNOWN, 0, e.getMessage());
                return Optional.of(unavailable);
            }
        }

        private Outcome judge(ReceivedMessage message, GroupStatus.Queue queue) {
            GroupStatus.Stuck stuck = queue.stuck();
            String tag = message.tag();
            if (stuck != null && stuck.offset() == message.offset()) {
                return new Outcome(group.name(), State.STUCK, stuck.attempts(), stuck.error());
            } else if (!group.tags().isEmpty() && (tag == null || !group.tags().contains(tag))) {
                return new Outcome(group.name(), State.FILTERED, 0, null);
            } else if (message.offset() >= queue.offset()) {
                return new Outcome(group.name(), State.WAITING, 0, null);
            }
            DeadLetter letter = letters().get(new Origin(message.topicQueue(), message.offset()));
            if (letter != null) {
                return new Outcome(group.name(), State.DEAD_LETTERED, letter.attempts(), letter.error());
            }
            return hasAllLetters
                    ? new Outcome(group.name(), State.HANDLED, 0, null)
                    : new Outcome(group.name(), State.UNKNOWN, 0, "the key has too many dead letters to search");
        }

        /** A letter has its message's key, so the index finds it too. */
        private Map<Origin, DeadLetter> letters() {
            if (letters != null) {
                return letters;
            }
            List<ReceivedMessage> copies = copies();
            hasAllLetters = copies.size() < MAX_LETTERS;
            Map<Origin, DeadLetter> found = new HashMap<>();
            for (ReceivedMessage copy : copies) {
                try {
                    DeadLetter letter = DeadLetters.parse(copy);
                    found.put(new Origin(new TopicQueue(letter.topic(), letter.queue()), letter.offset()), letter);
                } catch (IllegalArgumentException e) {
                    LOG.debug("{} is not a dead letter: {}", copy, e.getMessage());
                }
            }
            letters = found;
            return found;
        }

        private List<ReceivedMessage> copies() {
            String name = Names.DEAD_LETTER_PREFIX + group.name();
            try {
                return Names.isTopic(name) ? keys.find(name, key, Instant.EPOCH, Instant.MAX, MAX_LETTERS) : List.of();
            } catch (UnknownTopicException hasNoLetters) {
                return List.of();
            }
        }
    }
}

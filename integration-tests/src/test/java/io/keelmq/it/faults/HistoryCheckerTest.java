package io.keelmq.it.faults;

import static io.keelmq.it.faults.HistoryChecker.Kind.DUPLICATED;
import static io.keelmq.it.faults.HistoryChecker.Kind.LOST;
import static io.keelmq.it.faults.HistoryChecker.Kind.PHANTOM;
import static io.keelmq.it.faults.HistoryChecker.Kind.REORDERED;
import static io.keelmq.it.faults.HistoryChecker.Kind.REWOUND;
import static io.keelmq.it.faults.HistoryChecker.Kind.UNFINISHED;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.it.faults.History.Acknowledged;
import io.keelmq.it.faults.History.Failed;
import io.keelmq.it.faults.History.MessageId;
import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Pending;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each test spoils a sound history of three messages in one way. */
class HistoryCheckerTest {
    private final Map<Integer, Long> starts = new HashMap<>();
    private final Map<MessageId, Outcome> sends = new HashMap<>();
    private final List<Seen> log = new ArrayList<>();
    private final List<Seen> reader = new ArrayList<>();
    private final List<Seen> group = new ArrayList<>();
    private final List<History.Lookup> lookups = new ArrayList<>();

    @BeforeEach
    void sendThree() {
        for (int number = 10; number < 13; number++) {
            sends.put(id(number), new Acknowledged(store(number)));
        }
    }

    @Test
    void aSoundHistoryPassesWithGroupRepeatsAndSendsOfUnknownOutcome() {
        group.addAll(log);
        sends.put(id(1), new Failed(true, "stored late"));
        store(1);
        sends.put(id(2), new Failed(true, "not stored"));
        sends.put(id(3), new Failed(false, "refused"));
        assertThat(kinds()).isEmpty();
    }

    @Test
    void anAcknowledgedMessageMustBeWhereItsReceiptSays() {
        sends.put(id(13), new Acknowledged(new Place(0, 2)));
        sends.put(id(14), new Acknowledged(new Place(0, 3)));
        assertThat(kinds()).containsExactly(LOST, LOST);
    }

    @Test
    void aMessageStoredTwiceIsFound() {
        store(12);
        assertThat(kinds()).containsExactly(DUPLICATED);
    }

    @Test
    void aMessageStoredAfterALaterOneIsFound() {
        sends.put(id(9), new Acknowledged(store(9)));
        assertThat(kinds()).containsExactly(REORDERED);
    }

    @Test
    void aMessageThatWasNeverSentOrWasRefusedIsFound() {
        store(20);
        store(21);
        sends.put(id(21), new Failed(false, "refused"));
        assertThat(kinds()).containsExactly(PHANTOM, PHANTOM);
    }

    @Test
    void aDeliveryThatWasLaterCutIsFound() {
        sends.put(id(13), new Failed(true, "timed out"));
        reader.add(new Seen(new Place(0, 3), id(13)));
        assertThat(kinds()).containsExactly(PHANTOM);
    }

    @Test
    void aReaderMayNotRepeat() {
        reader.add(reader.getFirst());
        assertThat(kinds()).containsExactly(DUPLICATED);
    }

    @Test
    void aGroupMayNotStepOverAMessageEvenIfItComesBack() {
        Collections.swap(group, 1, 2);
        assertThat(kinds()).containsExactly(REORDERED);
    }

    @Test
    void readerAndGroupMustReachTheEnd() {
        reader.removeLast();
        group.removeLast();
        assertThat(kinds()).containsExactly(LOST, LOST);
    }

    @Test
    void everyFutureMustComplete() {
        sends.put(id(13), new Pending());
        assertThat(kinds()).containsExactly(UNFINISHED);
    }

    @Test
    void onlyAGroupMayGoBackToBeforeTheHistoryBegan() {
        starts.put(0, 1L);
        sends.remove(log.removeFirst().id());
        assertThat(kinds()).containsExactly(PHANTOM);
        reader.removeFirst();
        assertThat(kinds()).isEmpty();
    }

    @Test
    void aGroupMayBeAheadOfItsAcknowledgedCommitButNeverBehind() {
        for (long found : List.of(-1L, 1L, 2L, 3L)) {
            lookups.add(new History.Lookup(Instant.EPOCH, new Place(0, 2), found));
        }
        assertThat(kinds()).containsExactly(REWOUND, REWOUND);
    }

    private Place store(long number) {
        Seen seen = new Seen(new Place(0, log.size()), id(number));
        log.add(seen);
        reader.add(seen);
        group.add(seen);
        return seen.place();
    }

    private List<HistoryChecker.Kind> kinds() {
        return HistoryChecker.check(new History(starts, sends, log, reader, group, lookups)).stream()
                .map(HistoryChecker.Violation::kind)
                .toList();
    }

    private static MessageId id(long number) {
        return new MessageId(0, number);
    }
}

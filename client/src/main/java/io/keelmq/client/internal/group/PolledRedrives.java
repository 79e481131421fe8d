package io.keelmq.client.internal.group;

import java.util.ArrayDeque;

/**
 * Tells which of a queue's redriven letters a commit of chosen offsets covers. They are shown under the offsets that
 * they first had, which the queue has long passed, so its offset alone says nothing about them.
 */
final class PolledRedrives {
    static final long NONE = -1;

    /** A letter that is forgotten is covered along with any later one. */
    private static final int MAX_LETTERS = 10_000;

    private record Polled(long shownOffset, long ownOffset, long originPosition) {}

    private final ArrayDeque<Polled> letters = new ArrayDeque<>(0);

    void add(long shownOffset, long ownOffset, long originPosition) {
        if (letters.size() == MAX_LETTERS) {
            letters.remove();
        }
        letters.add(new Polled(shownOffset, ownOffset, originPosition));
    }

    /**
     * How far a commit in the origin queue reaches, or {@link #NONE}: over a letter that it names, over those that were
     * polled before a message that it covers, and over all before them.
     */
    long cover(long committedOffset) {
        long covered = NONE;
        for (Polled letter : letters) {
            if (letter.shownOffset() + 1 == committedOffset) {
                covered = letter.ownOffset() + 1;
                break;
            }
            if (letter.originPosition() < committedOffset) {
                covered = letter.ownOffset() + 1;
            }
        }
        forgetBefore(covered);
        return covered;
    }

    void forgetFrom(long ownOffset) {
        letters.removeIf(letter -> letter.ownOffset() >= ownOffset);
    }

    void forgetBefore(long ownOffset) {
        while (!letters.isEmpty() && letters.element().ownOffset() < ownOffset) {
            letters.remove();
        }
    }
}

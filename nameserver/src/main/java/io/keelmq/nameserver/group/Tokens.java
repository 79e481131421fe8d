package io.keelmq.nameserver.group;

/** Fencing tokens: {@code (term << 40) | counter}, so each is above all that any nameserver gave out before it. */
final class Tokens {
    private static final int COUNTER_BITS = 40;

    private long last;

    Tokens(int term) {
        last = (long) term << COUNTER_BITS;
    }

    long next() {
        return ++last;
    }
}

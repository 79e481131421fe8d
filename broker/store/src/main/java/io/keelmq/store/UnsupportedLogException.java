package io.keelmq.store;

/** The log holds something that only a newer KeelMQ can interpret. */
public final class UnsupportedLogException extends RuntimeException {
    UnsupportedLogException(String found, long position) {
        super("the log holds " + found + " at position " + position
                + ", which this version of KeelMQ does not know: upgrade this broker");
    }
}

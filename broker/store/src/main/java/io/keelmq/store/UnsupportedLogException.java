package io.keelmq.store;

/** The log holds something that this KeelMQ cannot interpret, though its checksums hold. */
public final class UnsupportedLogException extends RuntimeException {
    UnsupportedLogException(String found, long position) {
        super("the log holds " + found + " at position " + position
                + ", which this version of KeelMQ does not know: upgrade this broker");
    }

    UnsupportedLogException(long position, RuntimeException malformed) {
        super(
                "the log holds a malformed record in the entry at position " + position + " (" + malformed
                        + "): empty this broker's directory, so that it refills from a replica",
                malformed);
    }
}

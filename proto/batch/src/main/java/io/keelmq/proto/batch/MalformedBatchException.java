package io.keelmq.proto.batch;

/** A batch's contents do not follow the format, whatever its checksums say. */
public final class MalformedBatchException extends RuntimeException {
    private final boolean tooLarge;

    MalformedBatchException(String reason) {
        this(reason, false);
    }

    MalformedBatchException(String reason, boolean tooLarge) {
        super(reason);
        this.tooLarge = tooLarge;
    }

    MalformedBatchException(String reason, Throwable cause) {
        super(reason + ": " + cause.getMessage(), cause);
        tooLarge = false;
    }

    /** Whether its only known fault is its size. */
    boolean isTooLarge() {
        return tooLarge;
    }
}

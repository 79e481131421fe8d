package io.keelmq.proto.batch;

/** A batch's contents do not follow the format, whatever its checksums say. */
public final class MalformedBatchException extends RuntimeException {
    MalformedBatchException(String reason) {
        super(reason);
    }

    MalformedBatchException(String reason, Throwable cause) {
        super(reason + ": " + cause.getMessage(), cause);
    }
}

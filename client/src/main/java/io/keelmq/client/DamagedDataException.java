package io.keelmq.client;

/** Stored messages fail their checksum, and no replica could serve a good copy. */
public final class DamagedDataException extends KeelException {
    public DamagedDataException(String message) {
        super(message);
    }
}

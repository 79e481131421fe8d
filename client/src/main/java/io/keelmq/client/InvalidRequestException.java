package io.keelmq.client;

/** The request makes no sense for this cluster, such as a queue or a shard that does not exist. */
public final class InvalidRequestException extends KeelException {
    public InvalidRequestException(String message) {
        super(message);
    }
}

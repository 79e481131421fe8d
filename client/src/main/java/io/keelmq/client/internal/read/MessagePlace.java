package io.keelmq.client.internal.read;

import io.keelmq.client.InvalidRequestException;
import io.keelmq.client.ReceivedMessage;

/** Where a group member was given a message. For a redriven letter, that is not the queue and offset that it shows. */
public record MessagePlace(TransactionalProgress progress, long offset, int epoch) {
    public static MessagePlace of(ReceivedMessage message) {
        if (message instanceof DecodedMessage decoded && decoded.source() != null) {
            TransactionalProgress progress = decoded.source().transactions();
            if (progress != null) {
                return new MessagePlace(progress, decoded.sourceOffset(), decoded.epoch());
            }
        }
        throw new InvalidRequestException(
                "a transaction can consume only a message that a consumer has delivered, since a reader has no group");
    }
}

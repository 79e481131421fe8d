package io.keelmq.client.internal.read;

import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.InvalidRequestException;

/** Where a group member was given a message. For a redriven letter, that is not the queue and offset that it shows. */
public record MessagePlace(TransactionalProgress progress, long offset, int epoch) {
    public static MessagePlace of(ReceivedMessage message) {
        QueueBuffer source = message instanceof DecodedMessage ? ((DecodedMessage) message).source() : null;
        TransactionalProgress progress = source == null ? null : source.transactions();
        if (progress == null) {
            throw new InvalidRequestException("a transaction can consume only a message that a consumer has delivered, since a reader has no group");
        }
        DecodedMessage decoded = (DecodedMessage) message;
        return new MessagePlace(progress, decoded.sourceOffset(), decoded.epoch());
    }
}

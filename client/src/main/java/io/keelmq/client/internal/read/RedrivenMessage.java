package io.keelmq.client.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/** A copy in a redrive topic, as its group sees it: in the place where it was first stored. */
public final class RedrivenMessage {
    private RedrivenMessage() {}

    public static ReceivedMessage of(ReceivedMessage copy, String originTopic, String group) {
        Map<String, byte[]> headers = new LinkedHashMap<>(copy.headers());
        headers.keySet().removeIf(name -> name.startsWith(DeadLetter.HEADER_PREFIX));
        headers.put(DeadLetter.REDRIVEN_FOR_HEADER, group.getBytes(UTF_8));
        DecodedMessage decoded = (DecodedMessage) copy;
        return new DecodedMessage(
                new TopicQueue(originTopic, copy.queue()),
                originOffset(copy),
                copy.timestamp().toEpochMilli(),
                copy.key(),
                copy.tag(),
                Collections.unmodifiableMap(headers),
                copy.body(),
                copy.hasBody(),
                copy.servedBy(),
                copy.attempt(),
                decoded.source(),
                decoded.sourceOffset(),
                decoded.epoch());
    }

    /** 0 for a message that no redrive put there. */
    public static long originOffset(ReceivedMessage copy) {
        String offset = new String(copy.headers().getOrDefault(DeadLetter.OFFSET_HEADER, new byte[0]), UTF_8);
        return offset.matches("\\d{1,18}") ? Long.parseLong(offset) : 0;
    }
}

package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import io.keelmq.client.Message;
import io.keelmq.proto.wire.Names;
import java.io.IOException;
import java.util.Arrays;
import java.util.Base64;
import java.util.Set;

/** Reads one line of {@code --format jsonl}: an object with the fields that {@link MessagePrinter} writes. */
final class JsonLineParser {
    private static final JsonFactory JSON = JsonFactory.builder()
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .build();

    /** They say where a message was, not what it is. */
    private static final Set<String> IGNORED = Set.of("topic", "offset", "timestamp", "servedBy", "origin", "groups");

    private final JsonParser json;
    private final Message.Builder message;
    private boolean hasBody;
    private boolean hasNullBody;
    private boolean hasKey;
    private int queue = -1;

    private JsonLineParser(JsonParser json, Message.Builder message) {
        this.json = json;
        this.message = message;
    }

    /**
     * Adds the line's fields to what {@code defaults} holds. A message with no key stays in its queue, folded into
     * the topic's {@code queues}, so that a copied topic keeps its order either way.
     *
     * @throws IllegalArgumentException with the cause, for a bad line
     */
    static Message parse(byte[] line, Message.Builder defaults, int queues) throws IOException {
        try (JsonParser json = JSON.createParser(line)) {
            return new JsonLineParser(json, defaults).readObject(queues);
        } catch (JsonProcessingException e) {
            if (!Arrays.equals(line, new String(line, UTF_8).getBytes(UTF_8))) {
                throw new IllegalArgumentException("this is not UTF-8 text; save the file as UTF-8", e);
            }
            throw new IllegalArgumentException(
                    "this is not a line of JSON ("
                            + e.getOriginalMessage().split("\n| \\(start marker|: (was|enable|maybe)", 2)[0]
                            + "); write one object a line, or use --format lines",
                    e);
        }
    }

    private Message readObject(int queues) throws IOException {
        if (json.nextToken() == JsonToken.START_ARRAY) {
            throw new IllegalArgumentException("this is a JSON array; write one object a line, as jq -c '.[]' does");
        }
        if (!json.hasToken(JsonToken.START_OBJECT)) {
            throw new IllegalArgumentException("this is not a JSON object such as {\"key\":\"k\",\"body\":\"text\"}");
        }
        for (String field; (field = json.nextFieldName()) != null; ) {
            json.nextToken();
            readField(field);
        }
        if (json.nextToken() != null) {
            throw new IllegalArgumentException("something follows the JSON object; write one object a line");
        }
        if (!hasBody && !hasNullBody) {
            throw new IllegalArgumentException("the object has neither \"body\" nor \"bodyBase64\"");
        }
        Message built = message.build();
        if (!hasBody && built.key() == null) {
            throw new IllegalArgumentException("a null \"body\" deletes a key, but the object has no \"key\"");
        }
        return queue < 0 || built.key() != null
                ? built
                : message.queue(queue % queues).build();
    }

    private void readField(String field) throws IOException {
        hasNullBody |= field.equals("body") && json.hasToken(JsonToken.VALUE_NULL);
        if (IGNORED.contains(field) || json.hasToken(JsonToken.VALUE_NULL)) {
            json.skipChildren();
            return;
        }
        boolean base64 = field.endsWith("Base64");
        switch (field) {
            case "body", "bodyBase64" -> {
                requireFirst(hasBody, "body");
                hasBody = true;
                message.body(bytes(field, base64));
            }
            case "key", "keyBase64" -> {
                requireFirst(hasKey, "key");
                hasKey = true;
                message.key(bytes(field, base64));
            }
            case "tag" -> message.tag(text(field));
            case "headers", "headersBase64" -> readHeaders(field, base64);
            case "queue" -> readQueue();
            default ->
                throw new IllegalArgumentException("the field " + Names.quote(field)
                        + " is not one of body, key, tag and headers; to send each line as it is, use --format lines");
        }
    }

    private void readHeaders(String field, boolean base64) throws IOException {
        if (!json.isExpectedStartObjectToken()) {
            throw new IllegalArgumentException(Names.quote(field) + " must be an object of strings");
        }
        for (String name; (name = json.nextFieldName()) != null; ) {
            json.nextToken();
            message.header(name, bytes(name, base64));
        }
    }

    private void readQueue() throws IOException {
        if (!json.isExpectedNumberIntToken() || json.getIntValue() < 0) {
            throw new IllegalArgumentException(
                    "'queue' must be a whole number from 0, without quotes, and is " + Names.quote(json.getText()));
        }
        queue = json.getIntValue();
    }

    private byte[] bytes(String field, boolean base64) throws IOException {
        String text = text(field);
        try {
            return base64 ? Base64.getDecoder().decode(text) : text.getBytes(UTF_8);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(Names.quote(field) + " is not Base64: " + e.getMessage(), e);
        }
    }

    private String text(String field) throws IOException {
        if (!json.hasToken(JsonToken.VALUE_STRING)) {
            throw new IllegalArgumentException(Names.quote(field) + " must be a string; put its value in quotes");
        }
        String text = json.getText();
        if (text.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            throw new IllegalArgumentException(Names.quote(field) + " holds half a surrogate pair, which is not text");
        }
        return text;
    }

    private static void requireFirst(boolean seen, String field) {
        if (seen) {
            throw new IllegalArgumentException("the object has both '" + field + "' and '" + field + "Base64'");
        }
    }
}

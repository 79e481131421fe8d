package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.StreamWriteFeature;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.ReceivedMessage;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Prints messages one to a line: the bare body, or a JSON object that loses no byte. */
public final class MessagePrinter {
    private static final JsonFactory JSON = JsonFactory.builder()
            .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
            .disable(StreamWriteFeature.FLUSH_PASSED_TO_STREAM)
            .build();

    private final OutputStream out;
    private final JsonGenerator json;

    public MessagePrinter(OutputStream out) throws IOException {
        this.out = out;
        this.json = JSON.createGenerator(out).setRootValueSeparator(null);
    }

    void print(ReceivedMessage message, boolean asJson) throws IOException {
        if (asJson) {
            json.writeStartObject();
            writeFields(message);
            endLine();
        } else {
            out.write(message.body());
            out.write('\n');
        }
    }

    /** The message, with what its {@code groups} did with it. */
    void printJson(KeyMatch match) throws IOException {
        json.writeStartObject();
        writeFields(match.message());
        json.writeArrayFieldStart("groups");
        for (KeyMatch.Outcome outcome : match.groups()) {
            json.writeStartObject();
            json.writeStringField("group", outcome.group());
            json.writeStringField("state", Words.of(outcome.state()));
            json.writeNumberField("attempts", outcome.attempts());
            json.writeStringField("detail", outcome.detail());
            json.writeEndObject();
        }
        json.writeEndArray();
        endLine();
    }

    /** The copy in the dead-letter topic, with its {@code origin}. */
    public void printJson(DeadLetter letter) throws IOException {
        json.writeStartObject();
        writeFields(letter.message());
        json.writeObjectFieldStart("origin");
        json.writeStringField("topic", letter.topic());
        json.writeNumberField("queue", letter.queue());
        json.writeNumberField("offset", letter.offset());
        json.writeNumberField("attempts", letter.attempts());
        json.writeStringField("error", letter.error());
        json.writeEndObject();
        endLine();
    }

    private void writeFields(ReceivedMessage message) throws IOException {
        json.writeStringField("topic", message.topic());
        json.writeNumberField("queue", message.queue());
        json.writeNumberField("offset", message.offset());
        json.writeStringField("timestamp", message.timestamp().toString());
        writeBytes("key", message.key());
        json.writeStringField("tag", message.tag());
        writeHeaders(message.headers());
        writeBytes("body", message.hasBody() ? message.body() : null);
        json.writeStringField("servedBy", message.servedBy());
    }

    /** All in one form, which keeps their order. */
    private void writeHeaders(Map<String, byte[]> headers) throws IOException {
        if (headers.isEmpty()) {
            return;
        }
        boolean text = headers.values().stream().allMatch(MessagePrinter::isText);
        json.writeObjectFieldStart(text ? "headers" : "headersBase64");
        for (Map.Entry<String, byte[]> header : headers.entrySet()) {
            writeValue(header.getKey(), header.getValue(), text);
        }
        json.writeEndObject();
    }

    private void writeBytes(String field, byte @Nullable [] bytes) throws IOException {
        if (bytes == null) {
            json.writeNullField(field);
        } else {
            boolean text = isText(bytes);
            writeValue(text ? field : field + "Base64", bytes, text);
        }
    }

    private void writeValue(String field, byte[] bytes, boolean text) throws IOException {
        json.writeFieldName(field);
        if (text) {
            json.writeUTF8String(bytes, 0, bytes.length);
        } else {
            json.writeBinary(bytes);
        }
    }

    private void endLine() throws IOException {
        json.writeEndObject();
        json.writeRaw('\n');
        json.flush();
    }

    private static boolean isText(byte[] bytes) {
        return ByteBufUtil.isText(Unpooled.wrappedBuffer(bytes), UTF_8);
    }
}

package io.keelmq.console;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The start of some bytes as JSON, text or a hex dump, whichever they are.
 *
 * @param cut whether there is more than the pieces show
 */
record Body(Kind kind, List<Piece> pieces, boolean cut) {
    private static final int DUMP_WIDTH = 16;

    /** Indenting multiplies the size by the depth, so JSON that is deeper is shown as text. */
    private static final JsonFactory JSON = JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxNestingDepth(24).build())
            .build();

    enum Kind {
        JSON,
        TEXT,
        BINARY
    }

    /** Text of one colour, which a class of the style sheet gives. */
    record Piece(String style, String text) {}

    static Body of(byte[] bytes, int maxBytes) {
        boolean cut = bytes.length > maxBytes;
        String text = asText(bytes, maxBytes);
        if (text == null) {
            return new Body(Kind.BINARY, dump(bytes, Math.min(bytes.length, maxBytes)), cut);
        }
        List<Piece> json = cut ? List.of() : asJson(text);
        return json.isEmpty()
                ? new Body(Kind.TEXT, List.of(new Piece("", Text.block(text, 6 * maxBytes))), cut)
                : new Body(Kind.JSON, json, false);
    }

    /** One short line, for a key, a header or a table's cell. */
    static String preview(byte[] bytes, int maxBytes) {
        String text = asText(bytes, maxBytes);
        int shown = Math.min(bytes.length, text == null ? maxBytes / 2 : maxBytes);
        return (text == null ? "0x" + HexFormat.of().formatHex(bytes, 0, shown) : Text.line(text, 6 * maxBytes))
                + (shown < bytes.length ? "…" : "");
    }

    /** Null unless they are UTF-8 without control characters. A character that the cut splits is left out. */
    private static @Nullable String asText(byte[] bytes, int maxBytes) {
        int length = Math.min(bytes.length, maxBytes);
        CharBuffer text = CharBuffer.allocate(length);
        boolean malformed = StandardCharsets.UTF_8
                .newDecoder()
                .decode(ByteBuffer.wrap(bytes, 0, length), text, length == bytes.length)
                .isError();
        return malformed || text.flip().chars().anyMatch(character -> character < '\t') ? null : text.toString();
    }

    /** Token by token, so that numbers and repeated names stay as they were written. Empty unless it is one object or array. */
    private static List<Piece> asJson(String text) {
        List<Piece> pieces = new ArrayList<>();
        try (JsonParser parser = JSON.createParser(text)) {
            JsonToken previous = null;
            int depth = 0;
            for (JsonToken token; (token = parser.nextToken()) != null; previous = token) {
                if (depth == 0 && (previous != null || !token.isStructStart())) {
                    return List.of();
                }
                depth -= token.isStructEnd() ? 1 : 0;
                pieces.add(new Piece("", previous == null ? "" : between(previous, token, depth)));
                pieces.add(pieceOf(token, parser.getText()));
                depth += token.isStructStart() ? 1 : 0;
            }
            return pieces;
        } catch (IOException notJson) {
            return List.of();
        }
    }

    private static String between(JsonToken previous, JsonToken next, int depth) {
        if (previous == JsonToken.FIELD_NAME) {
            return ": ";
        } else if (previous.isStructStart() && next.isStructEnd()) {
            return "";
        }
        return (previous.isStructStart() || next.isStructEnd() ? "\n" : ",\n") + "  ".repeat(depth);
    }

    private static Piece pieceOf(JsonToken token, String text) {
        if (token != JsonToken.FIELD_NAME && token != JsonToken.VALUE_STRING) {
            return new Piece(token.isScalarValue() ? "json-literal" : "", text);
        }
        String escaped = new String(JsonStringEncoder.getInstance().quoteAsString(text));
        return new Piece(
                token == JsonToken.FIELD_NAME ? "json-name" : "json-string",
                '"' + Text.block(escaped, 12 * escaped.length()) + '"');
    }

    private static List<Piece> dump(byte[] bytes, int length) {
        List<Piece> pieces = new ArrayList<>();
        for (int from = 0; from < length; from += DUMP_WIDTH) {
            int to = Math.min(length, from + DUMP_WIDTH);
            StringBuilder printable = new StringBuilder();
            for (int i = from; i < to; i++) {
                printable.append(bytes[i] >= ' ' && bytes[i] <= '~' ? (char) bytes[i] : '.');
            }
            pieces.add(new Piece("quiet", "%08x  ".formatted(from)));
            pieces.add(
                    new Piece("", "%-49s".formatted(HexFormat.ofDelimiter(" ").formatHex(bytes, from, to))));
            pieces.add(new Piece("json-string", printable + "\n"));
        }
        return pieces;
    }
}

package io.keelmq.cli.terminal;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;

/**
 * Prints an answer for scripts. Each command declares its own records for this, so that its JSON stays as it is when
 * the SDK's types grow.
 */
public final class Json {
    private static final ObjectMapper MAPPER = new ObjectMapper().disable(JsonGenerator.Feature.AUTO_CLOSE_TARGET);

    private Json() {}

    public static void print(Terminal terminal, Record answer) throws IOException {
        MAPPER.writeValue(terminal.out(), answer);
        terminal.print("");
    }
}

package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.keelmq.client.Message;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class JsonLineParserTest {
    @Test
    void aLinesFieldsOverrideTheOptions() throws IOException {
        Message message = parse("""
                {"key":null,"tag":"paid","headers":{"by":"Zoë"},"bodyBase64":"/wA="}""", Message.to("t").key("k").tag("new"));

        assertThat(message.key()).asString(UTF_8).isEqualTo("k");
        assertThat(message.tag()).isEqualTo("paid");
        assertThat(message.headers().get("by")).asString(UTF_8).isEqualTo("Zoë");
        assertThat(message.body()).containsExactly(0xFF, 0);
    }

    @Test
    void theQueueCountsOnlyWithoutAKey() throws IOException {
        assertThat(parse("{\"queue\":6,\"body\":\"\"}", Message.to("t")).queue())
                .hasValue(2);
        assertThat(parse("{\"queue\":6,\"key\":\"k\",\"body\":\"\"}", Message.to("t"))
                        .queue())
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            plain text                        | not a line of JSON
            {"body":"a"                       | not a line of JSON
            "a"                               | not a JSON object
            [{"body":"a"}]                    | a JSON array
            {"body":"a","queue":NaN}          | 'NaN');
            {"body":"a","queue":"1"}          | without quotes
            {"body":"a"} {"body":"b"}         | something follows
            {"key":"k"}                       | neither
            {"body":"a","body":"b"}           | Duplicate
            {"body":"a","bodyBase64":"YQ=="}  | both
            {"body":{"id":1}}                 | 'body' must be a string
            {"bodyBase64":"***"}              | not Base64
            {"body":"\\ud800"}                | surrogate
            {"body":"a","kye":"k"}            | 'kye'
            {"body":"a","queue":-1}           | whole number
            {"body":"a","headers":["x"]}      | object of strings
            """)
    void namesWhatIsWrong(String line, String complaint) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> parse(line, Message.to("t")))
                .withMessageContaining(complaint)
                .withMessageNotContaining("\n");
    }

    @Test
    void saysWhenALineIsNotUtf8() {
        byte[] line = "{\"body\":\"Größe\"}".getBytes(StandardCharsets.ISO_8859_1);

        assertThatIllegalArgumentException()
                .isThrownBy(() -> JsonLineParser.parse(line, Message.to("t"), 4))
                .withMessageContaining("save the file as UTF-8");
    }

    private static Message parse(String line, Message.Builder defaults) throws IOException {
        return JsonLineParser.parse(line.getBytes(UTF_8), defaults, 4);
    }
}

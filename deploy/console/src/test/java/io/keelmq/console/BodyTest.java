package io.keelmq.console;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class BodyTest {
    @Test
    void jsonIsIndentedWithItsNumbersAndRepeatedNamesAsWritten() {
        assertThat(shown(of("{\"a\":1.10,\"a\":[1e400,{}],\"q\":\"\\\"\\u202e\"}")))
                .isEqualTo("{\n  \"a\": 1.10,\n  \"a\": [\n    1e400,\n    {}\n  ],\n  \"q\": \"\\\"\\u202e\"\n}");
    }

    @Test
    void whatOnlyLooksLikeJsonIsShownWholeAsText() {
        for (String text : List.of("{} and more", "{}{}", "[1,", "17", "[".repeat(100) + "]".repeat(100))) {
            assertThat(of(text).kind()).isEqualTo(Body.Kind.TEXT);
            assertThat(shown(of(text))).isEqualTo(text);
        }
    }

    @Test
    void aCutThroughACharacterDoesNotMakeTextBinary() {
        Body body = Body.of("ééé".getBytes(StandardCharsets.UTF_8), 5);

        assertThat(shown(body)).isEqualTo("éé");
        assertThat(body.cut()).isTrue();
    }

    @Property(tries = 300)
    void noTextShowsAControlCharacterOrGrowsWithoutBound(@ForAll String text) {
        assertThat(shown(Body.of(text.getBytes(StandardCharsets.UTF_8), 64)))
                .doesNotContainPattern("[\\p{Cc}\\u202a-\\u202e&&[^\\n\\r\\t]]")
                .hasSizeLessThan(64 * 30);
    }

    private static Body of(String text) {
        return Body.of(text.getBytes(StandardCharsets.UTF_8), 1_000);
    }

    private static String shown(Body body) {
        return body.pieces().stream().map(Body.Piece::text).collect(Collectors.joining());
    }
}

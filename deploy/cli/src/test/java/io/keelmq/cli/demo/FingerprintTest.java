package io.keelmq.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class FingerprintTest {
    @Test
    void tellsLossRepetitionReorderingAndChangeFromTheInput() {
        Fingerprint input = of("a", "", "b");

        assertThat(input.matches(of("a", "", "b"))).isTrue();
        assertThat(input.matches(of("a", "b"))).isFalse();
        assertThat(input.matches(of("a", "", "", "b"))).isFalse();
        assertThat(input.matches(of("b", "", "a"))).isFalse();
        assertThat(input.matches(of("a", "", "c"))).isFalse();
    }

    private static Fingerprint of(String... bodies) {
        Fingerprint fingerprint = new Fingerprint(1);
        for (String body : bodies) {
            fingerprint.add(0, body.getBytes(UTF_8));
        }
        return fingerprint;
    }
}

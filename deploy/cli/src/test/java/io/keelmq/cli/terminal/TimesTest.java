package io.keelmq.cli.terminal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Instant;
import java.time.ZonedDateTime;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TimesTest {
    private static final ZonedDateTime NOW = ZonedDateTime.parse("2026-03-01T12:00+02:00");

    @ParameterizedTest
    @CsvSource({
        "2026-03-01T09:30:00Z,      2026-03-01T09:30:00Z",
        "2026-03-01T09:30:00-01:00, 2026-03-01T10:30:00Z",
        "2026-03-01 09:30,          2026-03-01T07:30:00Z",
        "2026-03-01,                2026-02-28T22:00:00Z",
        "1772357400123,             2026-03-01T09:30:00.123Z",
        "15m,                       2026-03-01T09:45:00Z",
        "2 hours ago,               2026-03-01T08:00:00Z"
    })
    void readsTimesAndAges(String typed, Instant expected) {
        assertThat(Times.parse(typed, NOW)).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(strings = {"01/02/2026", "2026-02-30", "yesterday", "0", "42", ""})
    void refusesWhatItWouldHaveToGuess(String typed) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> Times.parse(typed, NOW))
                .withMessageContaining("is not a time");
    }
}

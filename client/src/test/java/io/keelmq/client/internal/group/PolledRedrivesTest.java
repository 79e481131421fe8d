package io.keelmq.client.internal.group;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class PolledRedrivesTest {
    private final PolledRedrives letters = new PolledRedrives();

    @Test
    void aCommitOfEarlierMessagesCoversNoLetter() {
        letters.add(70, 0, 500);
        assertThat(letters.cover(499)).isEqualTo(PolledRedrives.NONE);
        assertThat(letters.cover(500)).isEqualTo(PolledRedrives.NONE);
    }

    @Test
    void onlyTheLettersBeforeACutStayCovered() {
        letters.add(70, 0, 500);
        letters.add(30, 1, 500);
        letters.forgetFrom(1);
        assertThat(letters.cover(501)).isEqualTo(1);
    }

    @Test
    void aLetterIsCoveredByNamingItOrAMessagePolledAfterIt() {
        letters.add(70, 0, 500);
        letters.add(30, 1, 500);
        letters.add(40, 2, 510);
        assertThat(letters.cover(71)).isEqualTo(1);
        assertThat(letters.cover(505)).isEqualTo(2);
        assertThat(letters.cover(511)).isEqualTo(3);
    }
}

package io.keelmq.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

class TransfersTest {
    private static final Set<String> BOOKED = Set.of("sdk -7", "sdk 7");

    @Test
    void theCheckFindsEachKindOfFault() {
        assertThat(Transfers.check(List.of("sdk 7", "sdk -7"), BOOKED)).isEmpty();
        assertThat(Transfers.check(List.of("sdk 7"), BOOKED))
                .containsExactly("lost sdk -7", "a transaction is torn: the total is 7");
        assertThat(Transfers.check(List.of("sdk 7", "sdk -7", "sdk 7", "zombie -7"), BOOKED))
                .containsExactly("duplicate sdk 7", "aborted read of zombie -7");
    }
}

package io.keelmq.client.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.Message;
import io.keelmq.client.TopicQueue;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CopiesTest {
    private static final byte[] KEY = {1};
    private static final byte[] BODY = {2, 3};

    @Test
    void aCopyHasAllButADeadLettersHeaders() {
        Message copy = copyOf("paid", Map.of("trace", new byte[] {4}, DeadLetter.ERROR_HEADER, new byte[] {5}));

        assertThat(copy.topic()).isEqualTo("elsewhere");
        assertThat(copy.key()).isEqualTo(KEY);
        assertThat(copy.tag()).isEqualTo("paid");
        assertThat(copy.body()).isEqualTo(BODY);
        assertThat(copy.headers()).containsOnlyKeys("trace");
    }

    @Test
    void anotherClientsEmptyTagIsLeftOut() {
        Message copy = copyOf("", Map.of());

        assertThat(copy.tag()).isNull();
        assertThat(copy.body()).isEqualTo(BODY);
    }

    private static Message copyOf(String tag, Map<String, byte[]> headers) {
        DecodedMessage original = new DecodedMessage(
                new TopicQueue("orders", 0), 7, 0, KEY, tag, headers, BODY, true, "a", 1, null, 7, 0);
        return Copies.to("elsewhere", original).build();
    }
}

package io.keelmq.proto.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.access.Rule;
import io.keelmq.proto.access.Rule.Resource;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PermissionsTest {
    @Test
    void deadLettersAreCoveredOnlyByRulesThatMeanThem() {
        assertThat(Stream.of("", "d", "dlq", "dlq.", "dlq.bill", "dlq.x")
                        .filter(prefix -> consuming(Resource.TOPIC, prefix).seesTopic("dlq.billing")))
                .containsExactly("", "dlq.", "dlq.bill");
        assertThat(consuming(Resource.GROUP, "bill").seesTopic("dlq.billing")).isTrue();
        assertThat(consuming(Resource.GROUP, "bill").seesTopic("billing")).isFalse();
    }

    @Test
    void aConsumerMakesItsDeadLetterTopicWithOneQueueOnly() {
        Permissions member = consuming(Resource.GROUP, "bill");
        member.requireCreation("dlq.billing", 1, false);
        assertThatThrownBy(() -> member.requireCreation("dlq.billing", 2, false))
                .hasMessageContaining("may not administer");
        assertThatThrownBy(() -> member.requireCreation("dlq.other", 1, false))
                .hasMessageContaining("may not administer");
    }

    @Test
    void anExactRuleAllowsOneNameAndNoPrefix() {
        Rule.Builder shop = Rule.newBuilder()
                .setAction(Rule.Action.CONSUME)
                .setPrefix("shop")
                .setExact(true);
        Permissions exact = new Permissions(
                "ann",
                List.of(
                        shop.setResource(Resource.TOPIC).build(),
                        shop.setResource(Resource.GROUP).build()));

        assertThat(Stream.of("sho", "shop", "shopping", "shop.eu", "dlq.shop", "dlq.shopping")
                        .filter(exact::seesTopic))
                .containsExactly("shop", "dlq.shop");
        assertThat(Stream.of("shop", "shopping").filter(exact::seesGroup)).containsExactly("shop");
        for (String prefix : List.of("shop", "dlq.shop")) {
            assertThatThrownBy(() -> exact.requirePrefix(Rule.Action.CONSUME, prefix))
                    .hasMessageContaining("every topic that starts with");
        }
    }

    private static Permissions consuming(Resource resource, String prefix) {
        return new Permissions(
                "ann",
                List.of(Rule.newBuilder()
                        .setAction(Rule.Action.CONSUME)
                        .setResource(resource)
                        .setPrefix(prefix)
                        .build()));
    }
}

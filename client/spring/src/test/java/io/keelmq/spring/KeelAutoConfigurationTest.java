package io.keelmq.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.Durability;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.springframework.boot.Banner;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** What needs no cluster. SpringStarterTest runs a whole application against one. */
class KeelAutoConfigurationTest {
    static class Sound {
        @KeelListener(topics = "orders", group = "billing")
        void handle(String order) {}
    }

    static class Returning {
        @KeelListener(topics = "orders", group = "billing")
        CompletableFuture<String> handle(String order) {
            return CompletableFuture.completedFuture(order);
        }
    }

    static class TwoPayloads {
        @KeelListener(topics = "orders", group = "billing")
        void handle(String order, byte[] again) {}
    }

    static class Unresolved {
        @KeelListener(topics = "${no.such.topic}", group = "billing")
        void handle(String order) {}
    }

    @Test
    void propertiesAreBoundAndTheSecretIsNotShown() {
        try (ConfigurableApplicationContext context = run(
                Sound.class, "keelmq.user=carl", "keelmq.secret=his-own-secret", "keelmq.producer.durability=safe")) {
            KeelProperties properties = context.getBean(KeelProperties.class);
            assertThat(properties.producer().durability()).isEqualTo(Durability.SAFE);
            assertThat(properties.toString()).doesNotContain("his-own-secret");
            assertThat(context.getBean(KeelListeners.class).isRunning()).isFalse();
        }
    }

    @Test
    void aMistakeStopsTheStartAndIsNamed() {
        assertThatThrownBy(() -> run(Returning.class)).hasStackTraceContaining("must return void");
        assertThatThrownBy(() -> run(TwoPayloads.class)).hasStackTraceContaining("must take a payload");
        assertThatThrownBy(() -> run(Unresolved.class)).hasStackTraceContaining("no.such.topic");
        assertThatThrownBy(() -> run(Sound.class, "keelmq.user=carl")).hasStackTraceContaining("keelmq.secret");
    }

    private static ConfigurableApplicationContext run(Class<?> listener, String... properties) {
        return new SpringApplicationBuilder(KeelAutoConfiguration.class, listener)
                .bannerMode(Banner.Mode.OFF)
                .properties("keelmq.listener.auto-startup=false")
                .properties(properties)
                .run();
    }
}

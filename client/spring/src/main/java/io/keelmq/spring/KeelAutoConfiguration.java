package io.keelmq.spring;

import io.keelmq.client.KeelClient;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.util.Objects;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.LazyInitializationExcludeFilter;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/** The starter's beans. None of them touches the network while the application starts. */
@AutoConfiguration
@EnableConfigurationProperties(KeelProperties.class)
@Import({JsonConverters.Jackson3.class, JsonConverters.Jackson2.class})
public class KeelAutoConfiguration {
    @Bean
    KeelConnection keelConnection(KeelProperties properties, ObjectProvider<KeelClientCustomizer> customizers) {
        KeelClient.Builder builder = properties.clientBuilder();
        customizers.orderedStream().forEach(customizer -> customizer.customize(builder));
        return new KeelConnection(builder);
    }

    @Bean
    @ConditionalOnMissingBean
    KeelTemplate keelTemplate(
            KeelConnection connection, KeelProperties properties, ObjectProvider<KeelConverter> converter) {
        return new KeelTemplate(connection, properties.producer(), converter.getIfAvailable());
    }

    @Bean
    static KeelListeners keelListeners(BeanFactory beans, Environment environment) {
        return new KeelListeners(beans, environment);
    }

    /** Nobody asks for a listener's bean, so with lazy initialization it would never be made. */
    @Bean
    static LazyInitializationExcludeFilter keelListenersAreEager() {
        return (name, definition, type) -> !KeelListeners.methodsOf(type).isEmpty();
    }

    @Bean
    @Order(0)
    KeelClientCustomizer keelObservations(KeelProperties properties, ObjectProvider<ObservationRegistry> registry) {
        boolean enabled = Objects.requireNonNullElseGet(
                properties.observationEnabled(), () -> ClassUtils.isPresent("io.micrometer.tracing.Tracer", null));
        return builder -> {
            if (enabled) {
                registry.ifUnique(builder::observationRegistry);
            }
        };
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterRegistry.class)
    static class Metrics {
        @Bean
        @Order(0)
        KeelClientCustomizer keelMetrics(ObjectProvider<MeterRegistry> registry) {
            return builder -> registry.ifUnique(builder::meterRegistry);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.actuate.health.HealthIndicator.class)
    @ConditionalOnProperty(name = "management.health.keelmq.enabled", matchIfMissing = true)
    static class Boot3Health {
        @Bean
        @ConditionalOnMissingBean(name = "keelmqHealthIndicator")
        org.springframework.boot.actuate.health.HealthIndicator keelmqHealthIndicator(
                KeelConnection connection, KeelListeners listeners) {
            HealthCheck health = new HealthCheck(connection, listeners);
            return () -> {
                HealthCheck.Verdict verdict = health.check();
                return org.springframework.boot.actuate.health.Health.status(verdict.status())
                        .withDetails(verdict.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(org.springframework.boot.health.contributor.HealthIndicator.class)
    @ConditionalOnProperty(name = "management.health.keelmq.enabled", matchIfMissing = true)
    static class Boot4Health {
        @Bean
        @ConditionalOnMissingBean(name = "keelmqHealthIndicator")
        org.springframework.boot.health.contributor.HealthIndicator keelmqHealthIndicator(
                KeelConnection connection, KeelListeners listeners) {
            HealthCheck health = new HealthCheck(connection, listeners);
            return () -> {
                HealthCheck.Verdict verdict = health.check();
                return org.springframework.boot.health.contributor.Health.status(verdict.status())
                        .withDetails(verdict.details())
                        .build();
            };
        }
    }
}

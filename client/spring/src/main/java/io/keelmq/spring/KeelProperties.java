package io.keelmq.spring;

import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.Durability;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Producer;
import java.io.File;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/**
 * The properties under {@code keelmq}. One that is not set leaves the SDK's default.
 *
 * @param nameservers The nameservers, each as host:port.
 * @param user Who to log in as.
 * @param secret That user's secret.
 * @param connectTimeout How long one server may take to answer a new connection.
 * @param requestTimeout How long a blocking call keeps trying.
 * @param observationEnabled Whether sends and listeners are observed. By default they are if Micrometer Tracing is present.
 */
@ConfigurationProperties("keelmq")
public record KeelProperties(
        @DefaultValue("localhost:9876") List<String> nameservers,
        @Nullable String user,
        @Nullable String secret,
        @Nullable Duration connectTimeout,
        @Nullable Duration requestTimeout,
        @Nullable Boolean observationEnabled,
        @DefaultValue Tls tls,
        @DefaultValue Sending producer,
        @DefaultValue Listening listener) {

    /**
     * TLS, which any of these turns on.
     *
     * @param enabled Whether to use TLS with the JVM's own authorities.
     * @param ca A PEM file of the authorities to trust.
     * @param certificate A PEM file of the certificate to show.
     * @param key A PEM file of that certificate's key.
     */
    public record Tls(
            boolean enabled,
            @Nullable File ca,
            @Nullable File certificate,
            @Nullable File key) {}

    /**
     * The template's producer.
     *
     * @param durability When a send is acknowledged.
     * @param compression The codec of batches.
     * @param bufferSize The most bytes of unfinished sends to hold.
     * @param sendTimeout How long a message is retried.
     */
    public record Sending(
            @Nullable Durability durability,
            @Nullable Compression compression,
            @Nullable DataSize bufferSize,
            @Nullable Duration sendTimeout) {
        void applyTo(Producer.Builder builder) {
            Optional.ofNullable(durability).ifPresent(builder::durability);
            Optional.ofNullable(compression).ifPresent(builder::compression);
            Optional.ofNullable(bufferSize).map(DataSize::toBytes).ifPresent(builder::bufferBytes);
            Optional.ofNullable(sendTimeout).ifPresent(builder::sendTimeout);
        }
    }

    /**
     * What all listeners share.
     *
     * @param autoStartup Whether listeners start with the application.
     * @param parallelism How many queues a listener handles at once.
     * @param maxAttempts How often a message is tried before it is a dead letter. By default there is no limit.
     * @param drainTimeout The longest wait for running listeners at a stop.
     * @param handlerTimeout How long a call may take before it is interrupted.
     */
    public record Listening(
            @DefaultValue("true") boolean autoStartup,
            @Nullable Integer parallelism,
            @Nullable Integer maxAttempts,
            @Nullable Duration drainTimeout,
            @Nullable Duration handlerTimeout) {
        public Listening {
            if ((parallelism != null && parallelism < 1) || (maxAttempts != null && maxAttempts < 1)) {
                throw new IllegalArgumentException("keelmq.listener.parallelism and max-attempts must be at least 1");
            }
        }

        void applyTo(Consumer.Builder builder) {
            Optional.ofNullable(parallelism).ifPresent(builder::parallelism);
            Optional.ofNullable(maxAttempts).ifPresent(builder::maxAttempts);
            Optional.ofNullable(drainTimeout).ifPresent(builder::drainTimeout);
            Optional.ofNullable(handlerTimeout).ifPresent(builder::handlerTimeout);
        }
    }

    /** It leaves out the secret. */
    @Override
    public String toString() {
        return "KeelProperties for " + nameservers;
    }

    KeelClient.Builder clientBuilder() {
        KeelClient.Builder builder = KeelClient.builder(String.join(",", nameservers));
        Optional.ofNullable(connectTimeout).ifPresent(builder::connectTimeout);
        Optional.ofNullable(requestTimeout).ifPresent(builder::requestTimeout);
        if (user != null && secret != null) {
            builder.credentials(user, secret);
        } else if (user != null || secret != null) {
            throw new IllegalArgumentException("set both keelmq.user and keelmq.secret, or neither");
        }
        if (tls.enabled) {
            builder.tls();
        }
        if (tls.ca != null) {
            builder.tls(tls.ca.toPath());
        }
        if (tls.certificate != null && tls.key != null) {
            builder.certificate(tls.certificate.toPath(), tls.key.toPath());
        } else if (tls.certificate != null || tls.key != null) {
            throw new IllegalArgumentException("set both keelmq.tls.certificate and keelmq.tls.key, or neither");
        }
        return builder;
    }
}

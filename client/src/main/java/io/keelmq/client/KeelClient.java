package io.keelmq.client;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.internal.admin.ClusterAdmin;
import io.keelmq.client.internal.admin.ClusterSchedules;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Meters;
import io.keelmq.client.internal.cluster.MicrometerMeters;
import io.keelmq.client.internal.cluster.MicrometerTracing;
import io.keelmq.client.internal.cluster.Tracing;
import io.keelmq.client.internal.group.ConsumerBuilder;
import io.keelmq.client.internal.produce.BatchingProducer;
import io.keelmq.client.internal.produce.ProducerConfig;
import io.keelmq.client.internal.read.ReaderBuilder;
import io.keelmq.proto.login.Password;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.tls.TlsContext;
import io.keelmq.proto.wire.Address;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.ObservationRegistry;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A connection to a KeelMQ cluster, and the source of producers, consumers and readers. It is safe for many threads,
 * and one is enough for a process.
 *
 * <pre>{@code
 * try (KeelClient keel = KeelClient.connect("localhost:9876")) {
 *     keel.admin().createTopic("orders", 16);
 *     Producer producer = keel.producer().build();
 *     Receipt receipt = producer.send(Message.to("orders").key("o-17").body(bytes).build()).join();
 * }
 * }</pre>
 */
public final class KeelClient implements AutoCloseable {

    private final Cluster cluster;

    private final Schedules schedules;

    private KeelClient(Cluster cluster) {
        schedules = new ClusterSchedules(cluster);
        this.cluster = cluster;
    }

    /**
     * Connects with the default settings.
     *
     * @param nameservers {@code host:port}, or several with commas between them
     * @throws UnavailableException if none of them answers
     */
    public static KeelClient connect(String nameservers) {
        return builder(nameservers).connect();
    }

    /** As {@link #connect}, with settings. */
    public static Builder builder(String nameservers) {
        return new Builder(Address.parseList(nameservers));
    }

    /** Topics, groups and shards. */
    public Admin admin() {
        return new ClusterAdmin(cluster, schedules);
    }

    /** Cancels and moves scheduled messages, and commits prepared ones. */
    public Schedules schedules() {
        return schedules;
    }

    /** Starts to build a producer. */
    public Producer.Builder producer() {
        return new Producer.Builder((durability, compression, bufferBytes, sendTimeout) -> BatchingProducer.open(
                cluster, new ProducerConfig(durability, compression, bufferBytes, sendTimeout, false)));
    }

    /** Starts to build a reader, which belongs to no group. */
    public Reader.Builder reader() {
        return new ReaderBuilder(cluster);
    }

    /** Starts to build a member of this consumer group. */
    public Consumer.Builder consumer(String group) {
        return new ConsumerBuilder(cluster, group);
    }

    /**
     * Closes all that this client made and that is still open, draining as their own {@code close} does: consumers
     * first, so that running handlers can still send.
     *
     * @throws KeelException if a send has failed unseen, as {@link Producer#close} does
     */
    @Override
    public void close() {
        cluster.close();
    }

    /** Builds a {@link KeelClient}. */
    public static final class Builder {
        private final List<Address> nameservers;
        private Duration connectTimeout = Duration.ofSeconds(5);
        private Duration requestTimeout = Duration.ofSeconds(30);
        private Meters meters = Meters.NONE;
        private @Nullable Tracing tracing;
        private boolean secured;
        private @Nullable Path authorities;
        private @Nullable Path certificate;
        private @Nullable Path key;
        private @Nullable Password password;

        private Builder(List<Address> nameservers) {
            this.nameservers = nameservers;
        }

        /** How long one server may take to answer a new connection. The default is 5 seconds. */
        public Builder connectTimeout(Duration timeout) {
            connectTimeout = Timeouts.check("connect timeout", timeout);
            return this;
        }

        /** How long a blocking call keeps trying, as through a failover. The default is 30 seconds. */
        public Builder requestTimeout(Duration timeout) {
            requestTimeout = Timeouts.check("request timeout", timeout);
            return this;
        }

        /** Logs in as this user by SCRAM, so the secret never leaves this process. A cluster without authentication ignores it. */
        public Builder credentials(String user, String secret) {
            password = new Password(user, secret);
            return this;
        }

        /** Uses TLS on every connection, and trusts the JVM's authorities unless {@link #tls(Path)} names others. */
        public Builder tls() {
            secured = true;
            return this;
        }

        /** Uses TLS on every connection, and trusts only the authorities in this PEM file. */
        public Builder tls(Path authorities) {
            this.authorities = requireNonNull(authorities, "authorities");
            return tls();
        }

        /** Uses TLS, and shows servers this certificate. Both are PEM files, and may be the same one. */
        public Builder certificate(Path certificate, Path key) {
            this.certificate = requireNonNull(certificate, "certificate");
            this.key = requireNonNull(key, "key");
            return tls();
        }

        /** Reports metrics named {@code keelmq.client.*}. Only callers of this method need Micrometer. */
        public Builder meterRegistry(MeterRegistry registry) {
            meters = MicrometerMeters.of(requireNonNull(registry, "registry"));
            return this;
        }

        /**
         * Observes each send and each call of a handler. With a tracer in the registry, a message carries its trace in
         * headers such as {@code traceparent}. Only callers of this method need Micrometer Observation.
         */
        public Builder observationRegistry(ObservationRegistry registry) {
            tracing = MicrometerTracing.of(requireNonNull(registry, "registry"));
            return this;
        }

        /**
         * Connects, and returns once the active nameserver has answered.
         *
         * @throws UnavailableException at once if no nameserver can be reached, or after the request timeout if none
         *     becomes active
         * @throws AuthenticationException if the cluster does not accept the credentials, or needs some
         * @throws IllegalArgumentException if a file for TLS cannot be used
         */
        public KeelClient connect() {
            return new KeelClient(
                    Cluster.connect(nameservers, password, loadTls(), connectTimeout, requestTimeout, meters, tracing));
        }

        private Tls loadTls() {
            if (certificate != null && key != null) {
                return TlsContext.forClient(authorities, certificate, key);
            }
            return secured ? TlsContext.forClient(authorities) : Tls.OFF;
        }
    }
}

package io.keelmq.testcontainers;

import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.testcontainers.utility.Base58;

/** What the servers in this package's containers are started with. */
final class Launch {
    /** A broker keeps two segments allocated, which at the production size is 2 GiB. */
    static final Map<String, String> BROKER_DEFAULTS = Map.of("store.segment-size", "16MiB");

    static final int NAMESERVER_PORT = 9876;
    /** The nameserver's port for the listener "host", by which the test's JVM comes. */
    static final int HOST_LISTENER_PORT = 9879;

    static final int KAFKA_PORT = 9092;
    /** A broker's Kafka port for the listener "host". */
    static final int KAFKA_HOST_LISTENER_PORT = 9192;
    /** How long a server may take to hand over and stop before the engine kills it. */
    static final int STOP_SECONDS = 60;

    private Launch() {}

    /** A host name that no other container on a shared network has. */
    static String uniqueHost() {
        return "keelmq-" + Base58.randomString(8).toLowerCase(Locale.ROOT);
    }

    static Map<String, String> nameserverAddresses(String host, Relay fromHost) {
        return Map.of(
                "listen", "0.0.0.0:" + NAMESERVER_PORT,
                "advertise", host + ":" + NAMESERVER_PORT,
                "listeners.listen", "host=0.0.0.0:" + HOST_LISTENER_PORT,
                "listeners.advertise", "host=" + fromHost.address());
    }

    static Map<String, String> kafkaAddresses(String host, Relay fromHost) {
        return Map.of(
                "kafka-listen", "0.0.0.0:" + KAFKA_PORT,
                "kafka-advertise", host + ":" + KAFKA_PORT,
                "kafka.listeners.listen", "host=0.0.0.0:" + KAFKA_HOST_LISTENER_PORT,
                "kafka.listeners.advertise", "host=" + fromHost.address());
    }

    /** Refuses a user's setting that would be lost under, or would undo, the {@code placement}. */
    static String[] command(String role, Map<String, String> placement, Map<String, String> chosen) {
        Map<String, String> settings = new LinkedHashMap<>(placement);
        chosen.forEach((key, value) -> {
            if (settings.putIfAbsent(key, value) != null) {
                throw new IllegalArgumentException(
                        "'" + key + "' is set by the container itself, so that clients reach it; leave it out");
            }
        });
        Stream<String> assignments =
                settings.entrySet().stream().map(it -> "--set=" + it.getKey() + "=" + it.getValue());
        return Stream.concat(Stream.of(role, "--set=insecure=true"), assignments)
                .toArray(String[]::new);
    }
}

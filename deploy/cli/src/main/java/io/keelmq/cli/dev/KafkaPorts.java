package io.keelmq.cli.dev;

import io.keelmq.broker.kafka.KafkaSettings;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where each broker of a {@link LocalCluster} serves Kafka's clients. */
interface KafkaPorts {
    int USUAL = 9092;

    /** The address settings of the cluster's {@code index}th broker, from 0. */
    Map<String, String> broker(int index);

    /** The given addresses are the first broker's, and each further broker's are one port higher. */
    static KafkaPorts from(Settings given) {
        return index -> {
            Map<String, String> settings = new HashMap<>();
            for (Setting<Address> one : List.of(KafkaSettings.LISTEN, KafkaSettings.ADVERTISE)) {
                given.find(one)
                        .ifPresent(address ->
                                settings.put(one.key(), address.neighbour(index).toString()));
            }
            for (Setting<Listeners> named : List.of(KafkaSettings.NAMED_LISTEN, KafkaSettings.NAMED_ADVERTISE)) {
                given.find(named)
                        .ifPresent(all -> settings.put(
                                named.key(),
                                all.map((_, address) -> address.neighbour(index))
                                        .toString()));
            }
            return settings;
        };
    }

    /**
     * On loopback, with the first broker on this port and the others on free ones. "localhost" may stand for IPv6's loopback too, and
     * kcat gives up if the address that it tries first refuses.
     */
    static KafkaPorts onLoopback(int port) {
        boolean overIpv6 = port != 0 && isFree("::1", port);
        return index -> {
            int own = index == 0 ? port : 0;
            Map<String, String> settings = new HashMap<>(Map.of(KafkaSettings.LISTEN.key(), "127.0.0.1:" + own));
            if (overIpv6) {
                settings.put(KafkaSettings.NAMED_LISTEN.key(), "ipv6=[::1]:" + own);
            }
            return settings;
        };
    }

    static boolean isFree(String address, int port) {
        try (ServerSocket _ = new ServerSocket(port, 1, InetAddress.ofLiteral(address))) {
            return true;
        } catch (IOException inUse) {
            return false;
        }
    }
}

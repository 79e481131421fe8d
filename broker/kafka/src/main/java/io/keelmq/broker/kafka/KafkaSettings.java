package io.keelmq.broker.kafka;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.network.ClientPort;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.wire.Address;
import java.io.IOException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Where a broker serves Kafka's clients. Each listener has a port of its own, since only that tells a client's network. */
public final class KafkaSettings {
    public static final Setting<Address> LISTEN =
            Setting.address("kafka-listen", null, "Where Kafka's clients connect; by default nowhere.");
    public static final Setting<Address> ADVERTISE = Setting.address(
            "kafka-advertise", null, "The address that Kafka's clients are given; by default `kafka-listen`.");
    public static final Setting<Listeners> NAMED_LISTEN = Listeners.setting(
            "kafka.listeners.listen",
            "More places for Kafka's clients, by listener name: one that comes by a listener is given every broker's address of that name.");
    public static final Setting<Listeners> NAMED_ADVERTISE = Listeners.setting(
            "kafka.listeners.advertise",
            "The addresses that the clients of those listeners are given; by default `kafka.listeners.listen`.");
    private static final Setting<Integer> AUTO_CREATE_QUEUES = Setting.integer(
                    "kafka.auto-create-queues",
                    null,
                    "The queues of a topic that is made when a Kafka client first uses it, or 0 to make none; by default 1, and 0 with authentication.")
            .between("0", "10000");

    public static final List<Setting<?>> ADDRESSES = List.of(LISTEN, ADVERTISE, NAMED_LISTEN, NAMED_ADVERTISE);
    public static final List<Setting<?>> ALL =
            List.of(LISTEN, ADVERTISE, NAMED_LISTEN, NAMED_ADVERTISE, AUTO_CREATE_QUEUES);

    final int autoCreateQueues;
    final Duration stallTimeout;

    private final Listeners listen;
    private final Listeners advertised;

    /** Fails on what is wrong before anything is bound. */
    public KafkaSettings(Settings settings) throws UnknownHostException {
        listen = both(settings, LISTEN, NAMED_LISTEN);
        Listeners given = both(settings, ADVERTISE, NAMED_ADVERTISE);
        for (String name : given.byName().keySet()) {
            if (listen.find(name).isEmpty()) {
                throw new ConfigException(keyOf(name, ADVERTISE, NAMED_ADVERTISE) + ": "
                        + given.find(name).orElseThrow() + " has no port behind it; set '"
                        + keyOf(name, LISTEN, NAMED_LISTEN) + "' too");
            }
        }
        advertised = listen.map((name, address) -> given.find(name).orElse(address));
        for (Map.Entry<String, Address> listener : listen.byName().entrySet()) {
            String name = listener.getKey();
            AuthSettings.checkExposure(settings, keyOf(name, LISTEN, NAMED_LISTEN), listener.getValue());
            if (advertised.find(name).orElseThrow().isWildcard()) {
                throw new ConfigException("Kafka's clients cannot be sent to "
                        + advertised.find(name).orElseThrow() + "; in '" + keyOf(name, ADVERTISE, NAMED_ADVERTISE)
                        + "', give an address at which they reach this broker");
            }
        }
        autoCreateQueues = settings.find(AUTO_CREATE_QUEUES)
                .orElse(AuthSettings.clusterSecret(settings).isSet() ? 0 : 1);
        stallTimeout = settings.get(BrokerCore.STALL_TIMEOUT);
    }

    /** Port 0 stands for the port that the listener comes to be bound to. */
    public Listeners advertised() {
        return advertised;
    }

    /** By listener name. */
    public Map<String, ClientPort.Listener> bind(ClientPort port) throws IOException {
        Map<String, ClientPort.Listener> bound = new HashMap<>();
        for (Map.Entry<String, Address> listener : listen.byName().entrySet()) {
            bound.put(
                    listener.getKey(), port.bind(listener.getValue(), keyOf(listener.getKey(), LISTEN, NAMED_LISTEN)));
        }
        return bound;
    }

    private static Listeners both(Settings settings, Setting<Address> unnamed, Setting<Listeners> named) {
        Listeners others = settings.find(named).orElse(Listeners.NONE);
        return settings.find(unnamed).map(others::withDefault).orElse(others);
    }

    private static String keyOf(String listener, Setting<Address> unnamed, Setting<Listeners> named) {
        return (listener.equals(Listeners.DEFAULT) ? unnamed : named).key();
    }
}

package io.keelmq.broker.cluster;

import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Names;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Who a broker says it is, and to whom.
 *
 * @param listeners where clients reach it, on the default listener and any named ones
 * @param kafkaListeners where Kafka's clients reach it, if anywhere
 * @param replicationAddress where slaves reach it
 */
public record Registration(
        List<Address> nameservers,
        String shard,
        String name,
        Listeners listeners,
        Listeners kafkaListeners,
        Address replicationAddress,
        boolean readOnly,
        int minInSync,
        ClusterSecret secret,
        Tls tls) {

    public Address address() {
        return listeners.find(Listeners.DEFAULT).orElseThrow();
    }

    Map<String, String> addressesByListener() {
        Map<String, String> addresses = new TreeMap<>();
        listeners.byName().forEach((listener, address) -> addresses.put(listener, address.toString()));
        kafkaListeners
                .byName()
                .forEach((listener, address) ->
                        addresses.put(Names.KAFKA_LISTENER_PREFIX + listener, address.toString()));
        return addresses;
    }
}

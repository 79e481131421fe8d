package io.keelmq.broker.kafka.call;

import io.keelmq.proto.shard.BrokerView;
import io.keelmq.proto.wire.Address;
import io.netty.channel.Channel;
import java.util.Optional;
import java.util.UUID;
import org.apache.kafka.common.Uuid;

/**
 * A connection, as far as it stays the same from request to request.
 *
 * @param listener the name of the one that it came by
 */
public record Client(Channel channel, String listener, String clusterId, long openedNanos) {
    /** A Kafka topic id is 96 bits of the cluster's id and then the topic's own, so it never repeats. */
    public Uuid idOf(int topicId) {
        UUID cluster = UUID.fromString(clusterId);
        return new Uuid(cluster.getMostSignificantBits(), cluster.getLeastSignificantBits() << Integer.SIZE | topicId);
    }

    /** The topic's own id, or 0 for another cluster's. */
    public int topicIdOf(Uuid id) {
        int topicId = (int) id.getLeastSignificantBits();
        return topicId > 0 && idOf(topicId).equals(id) ? topicId : 0;
    }

    /** Where this client reaches a broker, if it can. */
    public Optional<Address> addressOf(BrokerView broker) {
        return Optional.ofNullable(broker.getKafkaAddressesMap().get(listener)).map(Address::parse);
    }

    public boolean reaches(BrokerView broker) {
        return broker.containsKafkaAddresses(listener);
    }
}

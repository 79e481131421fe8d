package io.keelmq.broker.kafka.group;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.common.message.ConsumerProtocolAssignment;
import org.apache.kafka.common.message.ConsumerProtocolSubscription;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.Readable;

/**
 * Reads what consumers tell each other through the coordinator. It serves only descriptions and retention, so bytes that do
 * not parse count as empty.
 */
final class ConsumerProtocol {
    static final String TYPE = "consumer";

    private ConsumerProtocol() {}

    static List<String> subscribedTopics(String protocolType, byte[] metadata) {
        return read(protocolType, metadata, bytes -> new ConsumerProtocolSubscription(bytes, (short) 0).topics());
    }

    /** The library would put them in a hash table, which takes quadratic time if one topic is named over and over. */
    static List<ConsumerProtocolAssignment.TopicPartition> assigned(String protocolType, byte[] assignment) {
        return read(
                protocolType,
                assignment,
                bytes -> IntStream.range(0, Math.min(bytes.readInt(), bytes.remaining()))
                        .mapToObj(_ -> new ConsumerProtocolAssignment.TopicPartition(bytes, (short) 0))
                        .collect(Collectors.toList()));
    }

    /** Each starts with its version, and later versions only add to the end. */
    private static <T> List<T> read(String protocolType, byte[] encoded, Function<Readable, List<T>> reader) {
        try {
            return protocolType.equals(TYPE)
                    ? reader.apply(
                            new ByteBufferAccessor(ByteBuffer.wrap(encoded).position(Short.BYTES)))
                    : List.of();
        } catch (RuntimeException notTheirs) {
            return List.of();
        }
    }
}

package io.keelmq.client;

/**
 * What a shard holds, and whether it is given more. {@link ClusterStatus} has its brokers.
 *
 * @param name the shard's name
 * @param state whether new queues go to it
 * @param replicas how many of its brokers, online or not, are not read-only
 * @param queues how many queues it holds
 * @param slots how many slots of Kafka's groups and transactional ids it coordinates
 */
public record ShardInfo(String name, State state, int replicas, long queues, int slots) {

    /** Whether a shard is given new queues and slots. */
    public enum State {
        /** Only by name, until it has as many replicas as any other shard or is uncordoned. */
        NEW,
        OPEN,
        /** It keeps and serves what it has. */
        CORDONED
    }
}

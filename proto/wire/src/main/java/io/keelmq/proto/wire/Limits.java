package io.keelmq.proto.wire;

/** The protocol's fixed bounds. */
public final class Limits {
    public static final int MAX_HELLO_BYTES = 8 * 1024;
    public static final int MAX_HEADER_BYTES = 2 * 1024 * 1024;
    /** Above the largest log entry, which replication ships whole. */
    public static final int MAX_BODY_BYTES = 16 * 1024 * 1024;

    /** A message's key, tag, headers and body together. */
    public static final int MAX_MESSAGE_BYTES = 4 * 1024 * 1024;

    public static final int MAX_MESSAGE_HEADERS = 1_000;
    /** The largest message with room for its framing, and for what a dead letter adds to it. */
    public static final int MAX_BATCH_BYTES = MAX_MESSAGE_BYTES + 128 * 1024;

    public static final int MAX_SEND_BYTES = 8 * 1024 * 1024;
    /** How many sends of one producer may be unanswered at a shard, and so how many it remembers. */
    public static final int SEND_WINDOW = 8;

    /** Queues in one request, and batches in one send. */
    public static final int MAX_QUEUES_PER_REQUEST = 10_000;

    public static final int MAX_QUEUES_PER_TOPIC = 1_000_000;
    /** Topics, groups or ranges in one gRPC message. */
    public static final int PAGE_SIZE = 1_000;

    private Limits() {}
}

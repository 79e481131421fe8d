package io.keelmq.proto.wire;

import java.time.Duration;

/** The protocol's fixed bounds. */
public final class Limits {
    public static final int MAX_HELLO_BYTES = 8 * 1024;
    public static final int MAX_HEADER_BYTES = 2 * 1024 * 1024;
    /** Above the largest log entry, which replication ships whole. */
    public static final int MAX_BODY_BYTES = 16 * 1024 * 1024;

    /** The most that a broker can be set to take of a message's key, tag, headers and body together. */
    public static final int MAX_MESSAGE_BYTES = 12 * 1024 * 1024;

    /** The least that it can be set to, so a smaller message needs no check. */
    public static final int SMALL_MESSAGE_BYTES = 1024 * 1024;

    public static final int MAX_MESSAGE_HEADERS = 1_000;
    /** What a batch may take beyond the largest message: its framing, and what a dead letter adds to it. */
    public static final int BATCH_EXTRA_BYTES = 128 * 1024;

    /** A send's body, unless a broker's largest batch is larger. */
    public static final int MAX_SEND_BYTES = 8 * 1024 * 1024;
    /** How many sends of one producer may be unanswered at a shard, and so how many it remembers. */
    public static final int SEND_WINDOW = 8;

    /** Queues in one request, and batches in one send. */
    public static final int MAX_QUEUES_PER_REQUEST = 10_000;

    /** The origins of epochs that a broker tells, a client keeps, and a broker heeds in a request. */
    public static final int MAX_EPOCH_ORIGINS = 32;

    public static final int MAX_QUEUES_PER_TOPIC = 1_000_000;
    /** Topics, groups or ranges in one gRPC message. */
    public static final int PAGE_SIZE = 1_000;

    /** The stuck queues that one member reports. */
    public static final int MAX_STUCK_QUEUES = 100;

    public static final Duration MAX_TRANSACTION_TIMEOUT = Duration.ofMinutes(15);

    private Limits() {}
}

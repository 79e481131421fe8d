package io.keelmq.proto.batch;

/**
 * Where the fields of Kafka's batch header lie, counted from the start of the {@link BatchRecord} around it.
 *
 * <pre>
 * 28  int64  base offset          55  int64  first timestamp
 * 36  int32  length               63  int64  greatest timestamp
 * 40  int32  epoch                71  int64  producer id, -1
 * 44  int8   magic, 2             79  int16  producer epoch, -1
 * 45  int32  CRC32C               81  int32  base sequence, -1
 * 49  int16  attributes           85  int32  message count
 * 51  int32  last offset delta    89         messages, compressed as a whole if at all
 * </pre>
 *
 * A message is its length, an unused attribute byte, timestamp delta, offset delta, key, body, header count and the
 * headers' names and values. Numbers are {@link Varints}; bytes follow their length, which is -1 for none.
 */
final class KafkaBatch {
    static final int BASE_OFFSET = 28;
    static final int LENGTH = 36;
    static final int EPOCH = 40;
    static final int MAGIC = 44;
    static final int CRC = 45;
    static final int ATTRIBUTES = 49;
    static final int LAST_OFFSET_DELTA = 51;
    static final int FIRST_TIMESTAMP = 55;
    static final int MAX_TIMESTAMP = 63;
    static final int PRODUCER_ID = 71;
    static final int PRODUCER_EPOCH = 79;
    static final int BASE_SEQUENCE = 81;
    static final int COUNT = 85;
    static final int MESSAGES = 89;

    static final byte VERSION = 2;
    static final int CODEC_MASK = 0x07;
    /** The attribute that gives every message the batch's greatest timestamp, which a broker has set. */
    static final int LOG_APPEND_TIME = 0x08;

    private KafkaBatch() {}
}

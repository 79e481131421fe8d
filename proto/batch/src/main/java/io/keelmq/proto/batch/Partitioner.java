package io.keelmq.proto.batch;

/** Maps keys to queues by Kafka's rule: the low 31 bits of MurmurHash2, modulo the count. This can never change. */
public final class Partitioner {
    private static final int SEED = 0x9747b28c;
    private static final int MULTIPLIER = 0x5bd1e995;

    private Partitioner() {}

    public static int queueFor(byte[] key, int queues) {
        return (murmur2(key) & Integer.MAX_VALUE) % queues;
    }

    private static int murmur2(byte[] key) {
        int hash = SEED ^ key.length;
        int tail = key.length & ~3;
        for (int at = 0; at < tail; at += 4) {
            int word = littleEndian(key, at, at + 4) * MULTIPLIER;
            hash = (hash * MULTIPLIER) ^ ((word ^ (word >>> 24)) * MULTIPLIER);
        }
        if (tail < key.length) {
            hash = (hash ^ littleEndian(key, tail, key.length)) * MULTIPLIER;
        }
        hash = (hash ^ (hash >>> 13)) * MULTIPLIER;
        return hash ^ (hash >>> 15);
    }

    private static int littleEndian(byte[] bytes, int from, int to) {
        int word = 0;
        for (int at = to - 1; at >= from; at--) {
            word = (word << 8) | (bytes[at] & 0xFF);
        }
        return word;
    }
}

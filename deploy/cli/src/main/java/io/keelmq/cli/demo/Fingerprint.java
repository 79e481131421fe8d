package io.keelmq.cli.demo;

import java.util.Arrays;
import java.util.zip.CRC32C;

/** Sums up the bodies of each queue and their order, so that input of any size is compared in a fixed space. */
final class Fingerprint {
    private static final long ODD_MULTIPLIER = 0x9E3779B97F4A7C15L;

    private final CRC32C crc = new CRC32C();
    private final long[] hashes;

    Fingerprint(int queues) {
        hashes = new long[queues];
    }

    void add(int queue, byte[] body) {
        crc.reset();
        crc.update(body);
        long message = ((body.length + 1L) << Integer.SIZE) | crc.getValue();
        hashes[queue] = (Long.rotateLeft(hashes[queue], 29) + message) * ODD_MULTIPLIER;
    }

    boolean matches(Fingerprint other) {
        return Arrays.equals(hashes, other.hashes);
    }
}

package io.keelmq.proto.batch;

import io.airlift.compress.snappy.SnappyCompressor;
import io.airlift.compress.snappy.SnappyDecompressor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Snappy in both forms that Kafka's clients write. librdkafka sends one bare block, which starts with the size that it
 * decompresses to. Java's client sends the framing of the xerial library, which every client reads:
 *
 * <pre>
 *  0  8 bytes  0x82, "SNAPPY", 0
 *  8  int32    version, 1
 * 12  int32    oldest version that can read it, 1
 * 16           blocks, each after its length as an int32
 * </pre>
 */
final class Snappy {
    private static final byte[] MAGIC = {(byte) 0x82, 'S', 'N', 'A', 'P', 'P', 'Y', 0};
    private static final int HEADER_BYTES = 16;

    /** The densest element of a block is a copy of 64 bytes that takes three. */
    private static final int MAX_RATIO = 22;

    private interface BlockReader {
        int plainBytes(int at, int length, long plainBytesBefore) throws IOException;
    }

    private Snappy() {}

    static byte[] compress(byte[] plain) {
        SnappyCompressor compressor = new SnappyCompressor();
        int at = HEADER_BYTES + Integer.BYTES;
        byte[] frame = new byte[at + compressor.maxCompressedLength(plain.length)];
        int length = compressor.compress(plain, 0, plain.length, frame, at, frame.length - at);
        ByteBuffer.wrap(frame).put(MAGIC).putInt(1).putInt(1).putInt(length);
        return Arrays.copyOf(frame, at + length);
    }

    /** Null if the blocks claim more than {@code maxBytes}. None may claim more than its bytes could yield. */
    static @Nullable ByteBuffer decompress(byte[] frame, int maxBytes) throws IOException {
        long claimed = sumOverBlocks(frame, (at, length, before) -> claimedBytes(frame, at, length));
        if (claimed > maxBytes) {
            return null;
        }
        byte[] plain = new byte[(int) claimed];
        SnappyDecompressor decompressor = new SnappyDecompressor();
        // It fails on a block that yields another size than it claims.
        sumOverBlocks(
                frame,
                (at, length, before) ->
                        decompressor.decompress(frame, at, length, plain, (int) before, plain.length - (int) before));
        return ByteBuffer.wrap(plain);
    }

    private static long sumOverBlocks(byte[] frame, BlockReader reader) throws IOException {
        if (frame.length < HEADER_BYTES || !Arrays.equals(frame, 0, MAGIC.length, MAGIC, 0, MAGIC.length)) {
            return reader.plainBytes(0, frame.length, 0);
        }
        long sum = 0;
        ByteBuffer blocks = ByteBuffer.wrap(frame).position(HEADER_BYTES);
        while (blocks.hasRemaining()) {
            int length = blocks.remaining() < Integer.BYTES ? 0 : blocks.getInt();
            if (length <= 0 || length > blocks.remaining()) {
                throw new IOException("a block is cut short");
            }
            sum += reader.plainBytes(blocks.position(), length, sum);
            blocks.position(blocks.position() + length);
        }
        return sum;
    }

    private static int claimedBytes(byte[] frame, int at, int length) throws IOException {
        int claimed = SnappyDecompressor.getUncompressedLength(frame, at);
        if (claimed < 0 || claimed > (long) length * MAX_RATIO) {
            throw new IOException("a block of " + length + " bytes claims to hold " + claimed);
        }
        return claimed;
    }
}

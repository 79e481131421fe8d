package io.keelmq.proto.batch;

import io.airlift.compress.zstd.ZstdCompressor;
import io.airlift.compress.zstd.ZstdInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import net.jpountz.lz4.LZ4FrameInputStream;
import net.jpountz.lz4.LZ4FrameOutputStream;
import org.jspecify.annotations.Nullable;

/** Whole frames of every codec. All are read and written in Java, because the SDK's jar could not rename a library that needs JNI. */
final class Compressor {

    private static final int EXPECTED_RATIO = 4;
    private static final int GZIP_BUFFER_BYTES = 8 << 10;

    // The header of a Zstandard frame, as in RFC 8878.
    private static final int ZSTD_FLAGS_AT = 4;
    private static final int ZSTD_HAS_NO_WINDOW = 0x20;
    private static final int ZSTD_WINDOW_AT = 5;
    private static final byte ZSTD_WINDOW_OF_8_MIB = 13 << 3;

    private interface Encoder {
        OutputStream writingTo(OutputStream frame) throws IOException;
    }

    private Compressor() {}

    static byte[] compress(Codec codec, byte[] plain) {
        return switch (codec) {
            case NONE -> plain;
            case GZIP -> encode(plain, frame -> new GZIPOutputStream(frame, GZIP_BUFFER_BYTES));
            case SNAPPY -> Snappy.compress(plain);
            case LZ4 ->
                encode(plain, frame -> new LZ4FrameOutputStream(frame, LZ4FrameOutputStream.BLOCKSIZE.SIZE_64KB));
            case ZSTD -> zstd(plain);
        };
    }

    /** Memory grows with what the frame's bytes can yield, never with a size that it merely claims. */
    static ByteBuffer decompress(Codec codec, byte[] frame, int maxBytes) {
        ByteBuffer plain;
        try {
            InputStream bytes = new ByteArrayInputStream(frame);
            plain = switch (codec) {
                case NONE -> drain(bytes, frame.length, maxBytes);
                case GZIP -> drain(new GZIPInputStream(bytes, GZIP_BUFFER_BYTES), frame.length, maxBytes);
                case SNAPPY -> Snappy.decompress(frame, maxBytes);
                case LZ4 -> drain(new LZ4FrameInputStream(bytes), frame.length, maxBytes);
                case ZSTD -> drain(new ZstdInputStream(withReadableWindow(frame)), frame.length, maxBytes);
            };
        } catch (IOException | RuntimeException e) {
            throw new MalformedBatchException("its " + codec + " frame cannot be decompressed", e);
        }
        if (plain == null) {
            throw new MalformedBatchException("it decompresses to more than the limit of " + maxBytes + " bytes", true);
        }
        return plain;
    }

    /** Reads a decoder to its end and closes it. Null if it yields more than {@code maxBytes}. */
    private static @Nullable ByteBuffer drain(InputStream decoder, int frameBytes, int maxBytes) throws IOException {
        try (decoder) {
            byte[] plain = new byte[(int) Math.min(maxBytes + 1L, (long) frameBytes * EXPECTED_RATIO + 1)];
            int length = decoder.readNBytes(plain, 0, plain.length);
            while (length == plain.length && length <= maxBytes) {
                plain = Arrays.copyOf(plain, (int) Math.min(maxBytes + 1L, 2L * length));
                length += decoder.readNBytes(plain, length, plain.length - length);
            }
            return length > maxBytes ? null : ByteBuffer.wrap(plain, 0, length);
        }
    }

    /**
     * From level 20 on, a streaming encoder announces a window of 32 MiB or more however little it writes, and the decoder
     * refuses any above 8 MiB. So it is told 8 MiB. It then fails only if the frame really refers further back.
     */
    private static InputStream withReadableWindow(byte[] frame) {
        if (frame.length <= ZSTD_WINDOW_AT
                || (frame[ZSTD_FLAGS_AT] & ZSTD_HAS_NO_WINDOW) != 0
                || Byte.toUnsignedInt(frame[ZSTD_WINDOW_AT]) <= ZSTD_WINDOW_OF_8_MIB) {
            return new ByteArrayInputStream(frame);
        }
        byte[] narrowed = frame.clone();
        narrowed[ZSTD_WINDOW_AT] = ZSTD_WINDOW_OF_8_MIB;
        return new ByteArrayInputStream(narrowed);
    }

    private static byte[] zstd(byte[] plain) {
        ZstdCompressor compressor = new ZstdCompressor();
        byte[] frame = new byte[compressor.maxCompressedLength(plain.length)];
        return Arrays.copyOf(frame, compressor.compress(plain, 0, plain.length, frame, 0, frame.length));
    }

    private static byte[] encode(byte[] plain, Encoder encoder) {
        ByteArrayOutputStream frame = new ByteArrayOutputStream(plain.length / 2);
        try (OutputStream out = encoder.writingTo(frame)) {
            out.write(plain);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return frame.toByteArray();
    }
}

package io.keelmq.proto.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.xerial.snappy.SnappyOutputStream;

/** Frames that other libraries make and read. */
class CompressorTest {
    /** Release 1 stored, and its SDK reads, what the reference library makes. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 1_000, 131_072, 2 << 20, BatchReader.MAX_DECODED_BYTES})
    void zstandardFramesAreTheReferenceLibrarysToo(int bytes) {
        byte[] plain = new byte[bytes];
        Random random = new Random(bytes);
        for (int i = 0; i < bytes; i++) {
            plain[i] = i >= 100_000 && i % 64 > 0 ? plain[i - 100_000] : (byte) random.nextInt(16);
        }

        ByteBuffer read = Compressor.decompress(Codec.ZSTD, Zstd.compress(plain, 3), BatchReader.MAX_DECODED_BYTES);

        assertThat(read.mismatch(ByteBuffer.wrap(plain))).isEqualTo(-1);
        assertThat(Arrays.mismatch(Zstd.decompress(Compressor.compress(Codec.ZSTD, plain), bytes), plain))
                .isEqualTo(-1);
    }

    /** Recorded from kcat on librdkafka 2.14.1: the messages of one batch. */
    @ParameterizedTest
    @CsvSource({
        "GZIP,"
                + "H4sIAAAAAAAAA23QvQrCQBAA4Y2IiEgQEREROYJYWWiMf03wVQIXMI0e8f3BLdytpp6vmlpEsvLTx7YPx0NITRdD847h++pSaqPU"
                + "IgPrJ+5D6yX3kfUz97H1ivvE+oX71PqVe279xn1m/c59bv0B/SmyyKr/HxqoYOmADipYOaCFCtYO6KGCjQOaqGDrgC4qCA5oo4LC"
                + "AX1UsHNAIxXsHdDJH01N1IyKAgAA",
        "SNAPPY,"
                + "igWQPgAAAAEyb3JkZXIgMCwgcGFpZCBhbmQgc2hpcHBlZAA+AAACAQ0gADFWIAAABBFAADJWIAAABhEgADNWIAAACBEgADRWIAAA"
                + "ChEgADVWIAAADBEgADZWIAAADhEgADdWIAAAEBEgADhWIAAAEhEgADlKIAAUQAAAFAE0KUAAMU5BAQxAAAAWFSFOQgEMQAAAGBUh"
                + "TkMBDEAAABoVIU5EAQxAAAAcFSFORQEMQAAAHhUhTkYBDEAAACAVIU5HAQxAAAAiFSFOSAEMQAAAJBUhTkkBDEAAACYVIU5KAQ==",
        "LZ4,"
                + "BCJNGGBAgusAAAD0FT4AAAABMm9yZGVyIDAsIHBhaWQgYW5kIHNoaXBwZWQAPgAAAiAAHzEgAAMUBCAAHzIgAAMUBiAAHzMgAAMU"
                + "CCAAHzQgAAMUCiAAHzUgAAMUDCAAHzYgAAMUDiAAHzcgAAMUECAAHzggAAMUEiAAHzkgAABiQAAAFAE0QAEfMUEBAUVAAAAWIQAP"
                + "QgEBRUAAABghAA9DAQFFQAAAGiEAD0QBAUVAAAAcIQAPRQEBRUAAAB4hAA9GAQFFQAAAICEAD0cBAUVAAAAiIQAPSAEBRUAAACQh"
                + "AA9JAQFFQAAAJiEAC0oBUHBwZWQAAAAAAA==",
        "ZSTD,"
                + "KLUv/QBYdQQAFAU+AAAAATJvcmRlciAwLCBwYWlkIGFuZCBzaGlwcGVkAD4AAAIxBDIGMwg0CjUMNg43EDgSOUAAABQBNDFAAAAW"
                + "MRgyGjMcNB41IDYiNyQ4JjkmIOA1qwFJilOsEHUFU6I4xQpRVzAlxVGskFGXyIKI6MUqHcEoIU4xQtQRTAlxFSNEHcGUEFeKcRCb"
                + "DA=="
    })
    void librdkafkasFramesAreRead(Codec codec, String frame) {
        ByteBuffer plain = Compressor.decompress(codec, Base64.getDecoder().decode(frame), 10_000);

        assertThat(UTF_8.decode(plain).toString())
                .containsSubsequence(IntStream.range(0, 20)
                        .mapToObj(i -> "order " + i + ", paid and shipped")
                        .toList());
    }

    @Test
    void theDensestSnappyIsReadBareAndFramed() throws IOException {
        byte[] plain = new byte[1 << 20];
        ByteArrayOutputStream framed = new ByteArrayOutputStream();
        try (OutputStream out = new SnappyOutputStream(framed)) {
            out.write(plain);
        }

        for (byte[] frame : List.of(org.xerial.snappy.Snappy.compress(plain), framed.toByteArray())) {
            assertThat(Compressor.decompress(Codec.SNAPPY, frame, plain.length)).isEqualTo(ByteBuffer.wrap(plain));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "808080040041, a block of 6 bytes claims to hold 8388608",
        "050041, Recorded length is 5 bytes",
        "82534e41505059000000000100000001000000068080800400410000, a block of 6 bytes claims to hold 8388608",
        "82534e415050590000000001000000017fffffff010041, a block is cut short",
        "82534e41505059000000000100000001000000030100410000, a block is cut short"
    })
    void snappysSizesAreNotTrusted(String frame, String problem) {
        assertThatThrownBy(() -> Compressor.decompress(
                        Codec.SNAPPY, HexFormat.of().parseHex(frame), BatchReader.MAX_DECODED_BYTES))
                .isInstanceOf(MalformedBatchException.class)
                .hasMessageContaining(problem);
    }
}

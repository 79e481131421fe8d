package io.keelmq.proto.batch;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class BatchCodecTest {
    private static final Sample RUN = new Sample(1, null, null, Map.of(), "00".repeat(1_000));

    @Property(tries = 100)
    void aBatchIsTheSameWhateverRoomItBeganIn(@ForAll Random random, @ForAll Codec codec) {
        List<Sample> samples = Sample.randomBatch(random);
        ByteBuffer room = ByteBuffer.allocateDirect(10 + random.nextInt(20_000)).position(10);
        BatchWriter writer = new BatchWriter();
        writer.begin(QueueId.of(7, 3), room);
        for (Sample sample : samples) {
            int before = writer.sizeBytes();
            sample.appendTo(writer);
            assertThat(writer.sizeBytes() - before)
                    .isLessThanOrEqualTo(BatchWriter.maxMessageBytes(
                            Sample.bytes(sample.key()),
                            sample.tag(),
                            sample.headerBytes(),
                            Sample.bytes(sample.body())));
        }
        ByteBuffer record = writer.finish(codec);

        assertThat(record).isEqualTo(Sample.write(samples, codec));
        assertThat(Sample.read(record)).isEqualTo(samples);
        assertThat(samples).allMatch(sample -> (BatchRecord.tagBits(record, 0) & Tags.bit(sample.tag())) != 0);
    }

    @Property
    void repetitiveMessagesShrink(@ForAll Codec codec) {
        int bytes = Sample.write(List.of(RUN, RUN), codec).limit();

        assertThat(bytes < 300).isEqualTo(codec != Codec.NONE);
    }

    @Property(tries = 300)
    void anyFlippedBitAfterTheRecordFlagsIsNoticed(@ForAll Random random) {
        ByteBuffer record = Sample.write(List.of(RUN), Codec.LZ4);
        BatchRecord.stamp(record, 0, 9, 2);
        assertThat(BatchRecord.isIntact(record, 0)).isTrue();

        int at = random.nextInt(LogRecord.HEADER_BYTES, record.limit());
        record.put(at, (byte) (record.get(at) ^ (1 << random.nextInt(8))));

        assertThat(BatchRecord.isIntact(record, 0)).isFalse();
    }

    @Property(tries = 600)
    void nonsenseUnderAGoodChecksumIsRefusedOrReportedButNeverMisread(@ForAll Random random, @ForAll Codec codec) {
        ByteBuffer record = Sample.write(List.of(RUN, new Sample(2, "01", "paid", Map.of("a", "02"), "03")), codec);
        for (int i = random.nextInt(3); i >= 0; i--) {
            int fromEnd = 1 + random.nextInt(random.nextBoolean() ? 40 : record.limit() - KafkaBatch.ATTRIBUTES);
            record.put(record.limit() - fromEnd, (byte) random.nextInt());
        }
        reseal(record);

        if (new BatchCheck().problem(record, 0) == null) {
            try {
                assertThat(Sample.read(record)).hasSize(BatchRecord.messageCount(record, 0));
            } catch (MalformedBatchException e) {
                assertThat(record.getShort(KafkaBatch.ATTRIBUTES))
                        .as("only a compressed batch may get past the check")
                        .isNotZero();
            }
        }
    }

    @Property
    void decompressionStopsAtItsLimit(@ForAll Codec codec) {
        byte[] frame = Compressor.compress(codec, new byte[100_001]);

        assertThat(Compressor.decompress(codec, frame, 100_001).remaining()).isEqualTo(100_001);
        assertThatThrownBy(() -> Compressor.decompress(codec, frame, 100_000))
                .isInstanceOf(MalformedBatchException.class)
                .hasMessageContaining("limit of 100000");
    }

    @Example
    void theCheckSaysWhatIsWrong() {
        ByteBuffer record = Sample.write(List.of(RUN), Codec.NONE);
        assertThat(new BatchCheck().problem(record.slice(0, 100), 0)).contains("lengths");

        record.putInt(KafkaBatch.COUNT, 2);
        assertThat(new BatchCheck().problem(record, 0)).contains("checksum");
        assertThat(new BatchCheck().problem(reseal(record), 0)).contains("2 messages but 1 offsets");

        record.putInt(KafkaBatch.LAST_OFFSET_DELTA, 1);
        assertThat(new BatchCheck().problem(reseal(record), 0)).isEqualTo("message 1 of 2 is cut short");

        record.putShort(KafkaBatch.ATTRIBUTES, (short) 5);
        assertThat(new BatchCheck().problem(reseal(record), 0)).contains("only a codec");
    }

    @Property
    void aMessagePastTheLimitsIsRefusedOrReported(@ForAll Codec codec) {
        Map<String, byte[]> headers = new HashMap<>();
        IntStream.range(0, BatchReader.MAX_HEADERS).forEach(i -> headers.put("header " + i, new byte[0]));
        assertThat(Sample.read(batchOf(headers, 0, codec))).hasSize(1);

        headers.put("one more", new byte[0]);
        assertThatThrownBy(() -> Sample.read(batchOf(headers, 0, codec)))
                .isInstanceOf(MalformedBatchException.class)
                .hasMessageContaining("1025 headers");
        assertThatThrownBy(() -> Sample.read(batchOf(Map.of(), BatchReader.MAX_MESSAGE_BYTES, codec)))
                .isInstanceOf(MalformedBatchException.class)
                .hasMessageContaining("above the limit of " + BatchReader.MAX_MESSAGE_BYTES);
    }

    @Example
    void tagBitsNeverChange() {
        assertThat(Tags.bit(null)).isEqualTo(1);
        assertThat(Tags.bit("a")).isEqualTo(1L << 35);
        assertThat(Tags.bits(List.of())).isZero();
    }

    private static ByteBuffer batchOf(Map<String, byte[]> headers, int bodyBytes, Codec codec) {
        BatchWriter writer = new BatchWriter();
        writer.begin(0);
        writer.append(0, null, null, headers, new byte[bodyBytes]);
        return writer.finish(codec);
    }

    private static ByteBuffer reseal(ByteBuffer record) {
        return record.putInt(KafkaBatch.CRC, BatchRecord.crc(record, KafkaBatch.ATTRIBUTES, record.limit()));
    }
}

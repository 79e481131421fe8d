package io.keelmq.proto.batch;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.CompressionType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.MutableRecordBatch;
import org.apache.kafka.common.record.internal.Record;
import org.apache.kafka.common.record.internal.RecordBatch;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Kafka's own client is the oracle. jqwik prints each property's seed. */
class KafkaCompatibilityTest {
    @Property(tries = 150)
    void kafkaReadsOurBatches(@ForAll Random random, @ForAll Codec codec) {
        List<Sample> samples = Sample.randomBatch(random);
        ByteBuffer record = Sample.write(samples, codec);
        BatchRecord.stamp(record, 0, 1_000, 5);

        RecordBatch batch = MemoryRecords.readableRecords(kafkaPart(record)).firstBatch();
        batch.ensureValid();
        assertThat(batch.partitionLeaderEpoch()).isEqualTo(5);
        assertThat(batch.maxTimestamp())
                .isEqualTo(samples.stream().mapToLong(Sample::timestamp).max().orElseThrow());
        int index = 0;
        for (Record read : batch) {
            Sample sample = samples.get(index);
            assertThat(read.offset()).isEqualTo(1_000L + index++);
            assertThat(new SimpleRecord(read)).isEqualTo(toKafka(sample));
        }
        assertThat(index).isEqualTo(samples.size());
    }

    @Property(tries = 150)
    void weReadKafkasBatches(@ForAll Random random, @ForAll Codec codec) {
        List<Sample> samples = Sample.randomBatch(random);
        ByteBuffer record = enveloped(kafkaBatch(samples, codec));

        assertThat(new BatchCheck().problem(record, 0)).isNull();
        assertThat(Sample.read(record)).isEqualTo(samples);
    }

    @Example
    void weReadEveryLevelOfCompression() {
        List<Sample> samples = IntStream.range(0, 200)
                .mapToObj(i -> new Sample(
                        i,
                        null,
                        null,
                        Map.of(),
                        Sample.hex(("order " + i * i).repeat(100).getBytes(UTF_8))))
                .toList();
        List<Compression> all = new ArrayList<>();
        IntStream.rangeClosed(1, 9)
                .forEach(level -> all.add(Compression.gzip().level(level).build()));
        IntStream.rangeClosed(1, 17)
                .forEach(level -> all.add(Compression.lz4().level(level).build()));
        IntStream.rangeClosed(-7, 22)
                .forEach(level -> all.add(Compression.zstd().level(level).build()));

        assertThat(all)
                .allSatisfy(compression -> assertThat(Sample.read(enveloped(kafkaBatch(samples, compression))))
                        .isEqualTo(samples));
    }

    @Property(tries = 100)
    void bothReadWhatIsLeftOfAFilteredBatch(@ForAll Random random, @ForAll Codec codec, @ForAll boolean logAppendTime) {
        ByteBuffer original = kafkaBatch(Sample.randomBatch(random), codec);
        MutableRecordBatch whole =
                MemoryRecords.readableRecords(original).batches().iterator().next();
        if (logAppendTime) {
            whole.setMaxTimestamp(TimestampType.LOG_APPEND_TIME, 77);
        }
        List<SimpleRecord> expected = new ArrayList<>();
        whole.forEach(record -> expected.add(new SimpleRecord(record)));
        List<SimpleRecord> kept = new ArrayList<>();

        ByteBuffer sparse = SparseBatches.filter(enveloped(original), 0, message -> {
            SimpleRecord record = expected.get((int) message.offset());
            assertThat(message.timestampMillis()).isEqualTo(record.timestamp());
            return random.nextBoolean() && kept.add(record);
        });

        RecordBatch batch = MemoryRecords.readableRecords(kafkaPart(sparse)).firstBatch();
        batch.ensureValid();
        assertThat(batch.timestampType()).isEqualTo(whole.timestampType());
        assertThat(batch.compressionType()).isEqualTo(kept.isEmpty() ? CompressionType.NONE : whole.compressionType());
        assertThat(batch.maxTimestamp())
                .isEqualTo(
                        kept.stream().mapToLong(SimpleRecord::timestamp).max().orElse(-1));
        assertThat(batch).map(SimpleRecord::new).isEqualTo(kept);
    }

    @Property(tries = 50)
    void uncompressedBatchesAreKafkasByteForByte(@ForAll Random random) {
        List<Sample> samples = Sample.randomBatch(random);
        ByteBuffer record = Sample.write(samples, Codec.NONE);
        BatchRecord.stamp(record, 0, 0, RecordBatch.NO_PARTITION_LEADER_EPOCH);

        assertThat(kafkaPart(record)).isEqualTo(kafkaBatch(samples, Codec.NONE));
    }

    @Property(tries = 2_000)
    void keysLandWhereKafkaPutsThem(@ForAll byte[] key, @ForAll @IntRange(min = 1, max = 1_000_000) int queues) {
        assertThat(Partitioner.queueFor(key, queues)).isEqualTo(BuiltInPartitioner.partitionForKey(key, queues));
    }

    private static ByteBuffer kafkaPart(ByteBuffer record) {
        return record.slice(BatchRecord.ENVELOPE_BYTES, record.limit() - BatchRecord.ENVELOPE_BYTES);
    }

    private static ByteBuffer enveloped(ByteBuffer batch) {
        ByteBuffer record = ByteBuffer.allocateDirect(BatchRecord.ENVELOPE_BYTES + batch.remaining());
        BatchRecord.writeEnvelope(record, 0, record.capacity(), 1, -1);
        return record.put(BatchRecord.ENVELOPE_BYTES, batch, 0, batch.remaining());
    }

    private static ByteBuffer kafkaBatch(List<Sample> samples, Codec codec) {
        return kafkaBatch(
                samples, Compression.of(codec.name().toLowerCase(Locale.ROOT)).build());
    }

    private static ByteBuffer kafkaBatch(List<Sample> samples, Compression compression) {
        SimpleRecord[] records =
                samples.stream().map(KafkaCompatibilityTest::toKafka).toArray(SimpleRecord[]::new);
        return MemoryRecords.withRecords(compression, records).buffer();
    }

    private static SimpleRecord toKafka(Sample sample) {
        return new SimpleRecord(
                sample.timestamp(), Sample.bytes(sample.key()), Sample.bytes(sample.body()), sample.kafkaHeaders());
    }
}

package io.keelmq.proto.batch;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.kafka.clients.producer.internals.BuiltInPartitioner;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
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
        ByteBuffer batch = kafkaBatch(samples, codec);
        ByteBuffer record = ByteBuffer.allocateDirect(BatchRecord.ENVELOPE_BYTES + batch.remaining());
        BatchRecord.writeEnvelope(record, 0, record.capacity(), 1, -1);
        record.put(BatchRecord.ENVELOPE_BYTES, batch, 0, batch.remaining());

        assertThat(BatchCheck.problem(record, 0)).isNull();
        assertThat(Sample.read(record)).isEqualTo(samples);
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

    private static ByteBuffer kafkaBatch(List<Sample> samples, Codec codec) {
        Compression compression =
                Compression.of(codec.name().toLowerCase(Locale.ROOT)).build();
        SimpleRecord[] records =
                samples.stream().map(KafkaCompatibilityTest::toKafka).toArray(SimpleRecord[]::new);
        return MemoryRecords.withRecords(compression, records).buffer();
    }

    private static SimpleRecord toKafka(Sample sample) {
        return new SimpleRecord(
                sample.timestamp(), Sample.bytes(sample.key()), Sample.bytes(sample.body()), sample.kafkaHeaders());
    }
}

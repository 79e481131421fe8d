package io.keelmq.store;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.stream.LongStream;

/** Appends seeded random traffic to a master, and the same to a {@link Model}. */
final class Workload {
    final Model model = new Model();
    final Random random;
    private final int[] topics = {1, 2, 3};
    private int nextTopic = 4;
    private int epoch;
    private long latestTime;

    Workload(long seed) {
        random = new Random(seed);
    }

    /** The seeds of a test: {@code keelmq.seed} repeats one, and {@code keelmq.seeds} sets how many. */
    static long[] seeds(int byDefault) {
        Long only = Long.getLong("keelmq.seed");
        long first = only != null ? only : new Random().nextLong(1L << 40);
        int count = only != null ? 1 : Integer.getInteger("keelmq.seeds", byDefault);
        System.out.println(count + " seeds from " + first);
        return LongStream.range(first, first + count).toArray();
    }

    void beginEpoch(Rig master) {
        long entry = master.store.endPosition();
        master.store.beginEpoch(++epoch);
        model.events.add(new Model.Epoch(entry, epoch));
    }

    /** One entry of a few batches. Low queue numbers are busy and high ones rare, so some are absent from most files. */
    void send(Rig master) {
        ByteBuffer[] records = new ByteBuffer[2 + random.nextInt(5)];
        int topic = topics[random.nextInt(topics.length)];
        long value = random.nextLong();
        records[0] = Ledger.add(topic, value);
        for (int i = 1; i < records.length; i++) {
            long queue = QueueId.of(
                    topics[random.nextInt(topics.length)], Integer.numberOfTrailingZeros(random.nextInt() | 256));
            records[i] = Rig.batch(
                    queue, 1 + random.nextInt(4), random.nextInt(random.nextInt(8) == 0 ? 8000 : 600), random);
        }
        latestTime = master.clock.addAndGet(random.nextInt(200));
        long entry = master.store.append(records);
        model.events.add(new Model.Added(entry, topic, value));
        for (int i = 1; i < records.length; i++) {
            note(entry, records[i]);
        }
    }

    void sendTo(Rig master, long queue, int bodyBytes) {
        ByteBuffer record = Rig.batch(queue, 1, bodyBytes, random);
        latestTime = master.clock.get();
        note(master.store.append(record), record);
    }

    /** Fills so many segments, sealing and expiring on the way. */
    void fill(Rig master, int segments) {
        for (int i = 0; i < segments; i++) {
            long end = master.store.endPosition() + Rig.SEGMENT_BYTES;
            while (master.store.endPosition() < end) {
                send(master);
            }
            master.settle(true);
        }
    }

    void deleteTopic(Rig master) {
        int which = random.nextInt(topics.length);
        model.events.add(new Model.Deleted(master.store.endPosition(), topics[which]));
        master.store.deleteTopic(topics[which]);
        topics[which] = nextTopic++;
    }

    /** Commits up to one of the latest entries. */
    void commitSome(Rig rig, long limit) {
        int size = model.events.size();
        long entry =
                model.events.get(size - 1 - random.nextInt(Math.min(size, 20))).entry();
        rig.store.commit(random.nextBoolean() ? limit : Math.min(limit, entry), _ -> {});
    }

    void check(Rig rig) throws IOException {
        model.check(rig, random);
    }

    private void note(long entry, ByteBuffer record) {
        model.events.add(new Model.Batch(
                entry,
                latestTime,
                BatchRecord.queueId(record, 0),
                BatchRecord.baseOffset(record, 0),
                BatchRecord.messageCount(record, 0),
                BatchRecord.tagBits(record, 0),
                record));
    }
}

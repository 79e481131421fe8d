package io.keelmq.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.StoreReader.Timestamped;
import io.keelmq.store.archive.ArchiveBuilder;
import io.keelmq.store.archive.ArchiveFile;
import io.keelmq.store.archive.ArchiveReader;
import io.keelmq.store.archive.Compaction;
import io.keelmq.store.archive.ManifestChange;
import io.keelmq.store.checkpoint.NextOffsetsRecord;
import io.keelmq.store.checkpoint.StoreRecord;
import io.keelmq.store.index.BatchList;
import io.keelmq.store.index.Lookup;
import io.keelmq.store.index.MissingOffsets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Compares searches by timestamp with a list of every message, wherever the batches are. The test plays the archiver. */
class TimestampSearchTest implements ArchiveBuilder.Contents {
    private static final long BUSY = QueueId.of(1, 0);
    private static final long COMPACTED = QueueId.of(2, 0);
    private static final long QUIET = QueueId.of(3, 7);
    private static final List<Long> QUEUES = List.of(BUSY, COMPACTED, QUIET);

    private record Message(String key, Timestamped stamp) {}

    private final Random random = new Random(17);
    private final Map<Long, List<Message>> model = new HashMap<>();
    private final Map<Long, Long> nextOffsets = new HashMap<>();
    private Rig rig;
    private int epoch;
    private long now = 1_000_000;

    @BeforeEach
    void open(@TempDir Path dir) throws IOException {
        rig = new Rig(dir, _ -> {});
        rig.store.beginEpoch(++epoch);
        rig.store.raiseFormatLevel(StoreRecord.RETENTION_LEVEL);
        QUEUES.forEach(queue -> model.put(queue, new ArrayList<>()));
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void itAgreesWithTheModelInMemoryInFilesAndInTheArchive() throws IOException {
        check();
        fill(30);
        check();
        for (int round = 0; round < 3; round++) {
            fill(1_500);
            check();
            startAt(BUSY, model.get(BUSY).get(random.nextInt(300)).stamp.offset());
            check();
            rig.store.beginEpoch(++epoch);
            archive();
            fill(100);
            check();
        }
        archive();
        compact();
        check();
        rig.restart();
        rig.settle(true);
        check();
    }

    @Test
    void itAgreesWithTheModelAfterIndexFilesAreRebuilt() throws IOException {
        fill(2_500);
        assertThat(rig.files("consumequeue", ".index")).hasSizeGreaterThan(5);
        for (Path file : rig.files("consumequeue", ".index")) {
            DerivedFilesTest.Harm.FLIP_A_BIT_IN_EVERY_PAGE_BUT_THE_FIRST.apply(file);
        }
        check();

        rig.store.close();
        for (Path file : rig.files("consumequeue", ".index")) {
            Files.write(file, "KEELIX\0\1".getBytes(UTF_8), StandardOpenOption.WRITE);
        }
        rig.open();
        rig.settle(true);

        check();
        assertThat(rig.files("consumequeue", ".index"))
                .isNotEmpty()
                .allSatisfy(file -> assertThat(Files.readAllBytes(file)).startsWith("KEELIX\0\2".getBytes(UTF_8)));
    }

    @Test
    void whatIsNotCommittedIsNotFound() throws IOException {
        send(BUSY, 10);
        rig.commitAll();
        send(BUSY, 20);

        assertThat(reader().firstAtTimestampCold(BUSY, 11)).isNull();
        assertThat(reader().greatestTimestampCold(BUSY)).isEqualTo(new Timestamped(0, 10, 1));
    }

    @Test
    void aBatchThatCannotBeDecodedIsNotPassedOver() throws IOException {
        ByteBuffer batch = batch(BUSY, 10, 30).putShort(49, (short) 5);
        CRC32C crc = new CRC32C();
        crc.update(batch.slice(49, batch.limit() - 49));
        rig.store.append(batch.putInt(45, (int) crc.getValue()));
        rig.commitAll();

        assertThat(reader().firstAtTimestampCold(BUSY, 20)).isEqualTo(new Timestamped(0, 30, 1));
    }

    @Test
    void aQueueMayStartInsideABatchInTheLogInTheArchiveAndThroughCompaction() throws IOException {
        send(COMPACTED, 90, 10, 80, 20, 70, 30, 60, 40);
        send(COMPACTED, 5);

        startAt(COMPACTED, 1);
        BatchList batches = new BatchList(4);
        assertThat(reader().lookupCold(COMPACTED, 0, 0, batches)).isEqualTo(Lookup.EXPIRED);
        assertThat(reader().lookupCold(COMPACTED, 1, 0, batches)).isEqualTo(Lookup.FOUND);
        assertThat(batches.baseOffset(0)).isZero();
        assertStartsAt(1, 80);

        archive();
        assertThat(archivedFrom(1)).containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
        assertStartsAt(1, 80);

        startAt(COMPACTED, 3);
        assertStartsAt(3, 70);

        // Offset 9 takes the key of offset 4, which has the greatest timestamp.
        rig.store.append(keyed(COMPACTED, List.of(model.get(COMPACTED).get(1).key), 6));
        archive();
        compact();
        assertThat(archivedFrom(3)).containsExactly(3L, 5L, 6L, 7L, 8L, 9L);
        assertStartsAt(3, 60);

        startAt(COMPACTED, 4);
        compact();
        assertThat(archivedFrom(4)).containsExactly(5L, 6L, 7L, 8L, 9L);
        assertStartsAt(4, 60);
    }

    @Test
    void noMessageIsMissedWhileItsBatchIsSealedArchivedAndMerged() throws Exception {
        List<Timestamped> committed = new CopyOnWriteArrayList<>();
        AtomicBoolean done = new AtomicBoolean();
        try (ExecutorService pool = Executors.newSingleThreadExecutor()) {
            Future<Integer> searches = pool.submit(() -> {
                int count = 0;
                while (!done.get()) {
                    List<Timestamped> known = List.copyOf(committed);
                    for (Timestamped message : known.subList(Math.max(0, known.size() - 8), known.size())) {
                        assertThat(reader().firstAtTimestampCold(QueueId.of(4, 0), message.timestampMillis()))
                                .isEqualTo(message);
                        count++;
                    }
                }
                return count;
            });
            try {
                for (int i = 0; i < 40; i++) {
                    rig.store.append(batch(QueueId.of(4, 0), i));
                    rig.commitAll();
                    committed.add(new Timestamped(i, i, epoch));
                    fill(120);
                    if (i % 3 == 2) {
                        archive();
                        merge();
                    }
                }
            } finally {
                done.set(true);
            }
            assertThat(searches.get()).isPositive();
        }
    }

    @Override
    public long startOffset(long queue) {
        return reader().startOffset(queue);
    }

    @Override
    public int retentionClass(long queue) {
        return queue == COMPACTED ? 1 : 0;
    }

    private void assertStartsAt(long start, long greatestTimestamp) throws IOException {
        assertThat(reader().offsetAtCold(COMPACTED, 0)).isEqualTo(start);
        assertThat(reader().missingCold(COMPACTED, start - 1)).isEqualTo(new MissingOffsets(start, false));
        assertThat(reader().archivedCold(COMPACTED, start - 1, 0)).isNull();
        assertThat(reader().greatestTimestampCold(COMPACTED).timestampMillis()).isEqualTo(greatestTimestamp);
        check();
    }

    /** The offsets of all the messages in the archived batches from the one that holds an offset. */
    private List<Long> archivedFrom(long offset) throws IOException {
        List<Long> offsets = new ArrayList<>();
        BatchReader message = new BatchReader();
        for (long next = offset; next < reader().endOffset(COMPACTED); ) {
            ArchiveReader.Found found = reader().archivedCold(COMPACTED, next, 0);
            ByteBuffer batch = ByteBuffer.allocate(found.row().length());
            reader().archive().read(found.file(), found.row().at(), batch);
            assertThat(BatchRecord.isIntact(batch.flip(), 0)).isTrue();
            for (message.open(batch, 0); message.next(); ) {
                offsets.add(message.offset());
            }
            next = found.row().endOffset();
        }
        return offsets;
    }

    private void check() throws IOException {
        for (long queue : QUEUES) {
            List<Timestamped> stamps =
                    model.get(queue).stream().map(Message::stamp).toList();
            List<Long> times = new ArrayList<>(List.of(Long.MIN_VALUE, 0L, now, Long.MAX_VALUE));
            for (int i = 0; i < Math.min(100, 5 * stamps.size()); i++) {
                times.add(stamps.get(random.nextInt(stamps.size())).timestampMillis() + random.nextInt(-1, 2));
            }
            for (long millis : times) {
                assertThat(reader().firstAtTimestampCold(queue, millis))
                        .as("%s at %d", QueueId.describe(queue), millis)
                        .isEqualTo(first(stamps, millis));
            }
            long greatest = stamps.stream()
                    .mapToLong(Timestamped::timestampMillis)
                    .max()
                    .orElse(0);
            assertThat(reader().greatestTimestampCold(queue)).isEqualTo(first(stamps, greatest));
        }
    }

    private static Timestamped first(List<Timestamped> stamps, long millis) {
        return stamps.stream()
                .filter(it -> it.timestampMillis() >= millis)
                .findFirst()
                .orElse(null);
    }

    /** Timestamps rise, but each may be off by many batches' worth, and now and then by several files'. */
    private void fill(int batches) {
        for (int i = 0; i < batches; i++) {
            now += 10;
            int error = random.nextInt(200) == 0 ? 5_000 : 100;
            long queue = random.nextInt(500) == 0 ? QUIET : random.nextBoolean() ? BUSY : COMPACTED;
            send(
                    queue,
                    random.longs(1 + random.nextInt(5), now - error, now + error)
                            .toArray());
            if (i % 200 == 199) {
                rig.settle(true);
            }
        }
        rig.settle(true);
    }

    private void send(long queue, long... timestamps) {
        rig.store.append(batch(queue, timestamps));
    }

    private ByteBuffer batch(long queue, long... timestamps) {
        return keyed(
                queue,
                random.ints(timestamps.length, 0, 2_000)
                        .mapToObj(key -> "key-" + key)
                        .toList(),
                timestamps);
    }

    /** Also adds the messages to the model. */
    private ByteBuffer keyed(long queue, List<String> keys, long... timestamps) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queue);
        for (int i = 0; i < timestamps.length; i++) {
            writer.append(timestamps[i], keys.get(i).getBytes(UTF_8), null, Map.of(), new byte[60]);
            long offset = nextOffsets.merge(queue, 1L, Long::sum) - 1;
            model.computeIfAbsent(queue, _ -> new ArrayList<>())
                    .add(new Message(keys.get(i), new Timestamped(offset, timestamps[i], epoch)));
        }
        return writer.finish(List.of(Codec.values()).get(random.nextInt(Codec.values().length)))
                .slice();
    }

    private void startAt(long queue, long offset) {
        NextOffsetsRecord record = new NextOffsetsRecord(StoreRecord.START_OFFSETS, rig.store::append);
        record.accept(queue, offset);
        record.finish();
        rig.commitAll();
        model.get(queue).removeIf(message -> message.stamp.offset() < offset);
    }

    /** Moves every batch to the archive, and drops its segment. */
    private void archive() throws IOException {
        long end = rig.store.endPosition();
        Rig.waitFor(() -> {
            rig.settle(true);
            if (rig.store.segments().getLast().start() < end) {
                rig.store.closeSegment();
            }
            return rig.store.segments().getLast().start() >= end;
        });
        rig.settle(true);
        long from = rig.store.startPosition();
        long to = rig.store.segments().getLast().start();
        try (ArchiveBuilder builder = builder()) {
            ArchiveBuilder.Built built = rig.store.archive().copyOut(from, to, ArchiveBuilder.FILE_BYTES, builder);
            adopt(ManifestChange.of(new ManifestChange.Marks(to, 0, 0, 0), built.files()));
        }
        rig.store.retainFrom(to);
        rig.settle(true);
        assertThat(rig.store.startPosition()).isEqualTo(to);
    }

    private void merge() throws IOException {
        List<ArchiveFile> files = rig.store.archive().manifest().files();
        try (ArchiveBuilder builder = builder()) {
            adopt(ManifestChange.replacing(files, builder.merge(files)));
        }
        rig.store
                .archive()
                .sweep(
                        rig.store.archive().directory.settledParts(),
                        rig.store.archive().version(),
                        0);
    }

    /** All of the compacted queue must be in the archive. */
    private void compact() throws IOException {
        List<ArchiveFile> files = rig.store.archive().manifest().files();
        try (ArchiveBuilder builder = builder();
                Compaction compaction =
                        new Compaction(builder, queue -> queue == COMPACTED, (_, _, _) -> false, 100_000)) {
            compaction.read(files);
            for (ArchiveFile file : files) {
                adopt(ManifestChange.replacing(List.of(file), compaction.rewrite(file)));
            }
        }
        Set<String> later = new HashSet<>();
        List<Message> newest = model.get(COMPACTED).reversed().stream()
                .filter(it -> later.add(it.key))
                .toList();
        model.put(COMPACTED, new ArrayList<>(newest.reversed()));
    }

    private void adopt(ManifestChange change) {
        rig.store.append(change.adoption());
        rig.commitAll();
        assertThat(rig.store.archive().findMissing()).isEmpty();
    }

    private ArchiveBuilder builder() {
        return new ArchiveBuilder(rig.store.archive().directory, this, epoch, rig.store.endPosition());
    }

    private StoreReader reader() {
        return rig.store.reader();
    }
}

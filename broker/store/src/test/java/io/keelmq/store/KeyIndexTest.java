package io.keelmq.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.store.keys.KeyBackfill;
import io.keelmq.store.keys.KeyFiles;
import io.keelmq.store.keys.KeyFollower;
import io.keelmq.store.keys.KeySearch;
import io.keelmq.store.keys.KeySearch.Hit;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Steps the index of keys by hand, over a real store, and compares it with a list of what was sent. */
class KeyIndexTest {
    private static final int ROWS_IN_MEMORY = 700;

    private record Sent(String key, Hit hit, long position) {}

    private final long seed = Long.getLong("keelmq.seed", System.nanoTime());
    private final Random random = new Random(seed);
    private final List<Sent> sent = new ArrayList<>();
    private final Set<Integer> turnedOff = new HashSet<>();
    private Rig rig;
    private KeyFiles files;
    private KeyFollower follower;
    private KeyBackfill backfill;
    private int epoch = 1;

    /** A cut below this could take the only checkpoint. */
    private long lastSettledEnd;

    @BeforeEach
    void open(@TempDir Path dir) throws IOException {
        System.out.println("seed " + seed);
        rig = new Rig(dir, _ -> {});
        rig.store.beginEpoch(epoch);
        openIndex();
    }

    @AfterEach
    void close() throws IOException {
        rig.close();
    }

    @Test
    void findsJustWhatIsRetainedThroughCutsRestartsExpiryAndDamage() throws IOException {
        rig.keeping(5L * Rig.SEGMENT_BYTES);
        for (int round = 0; round < 120; round++) {
            for (int batches = random.nextInt(6); batches >= 0; batches--) {
                send(1 + random.nextInt(2), 1 + random.nextInt(random.nextInt(8) == 0 ? 1_500 : 60));
            }
            if (random.nextInt(4) > 0) {
                follow();
            }
            switch (random.nextInt(12)) {
                case 0 -> cut();
                case 1 -> restart();
                case 2 -> {
                    rig.settle(true);
                    lastSettledEnd = rig.store.endPosition();
                }
                case 3 -> spoilAFile();
                case 4 -> turnedOff.add(2);
                case 5 -> turnedOff.remove(2);
                default -> {}
            }
            int topic = turnedOff.isEmpty() ? 1 + random.nextInt(2) : 1;
            for (String key : List.of("frequent", "key-" + random.nextInt(300))) {
                assertThat(find(topic, key))
                        .as("seed %d, round %d, %s", seed, round, key)
                        .containsExactlyInAnyOrderElementsOf(sent.stream()
                                .filter(it -> it.key.equals(key) && QueueId.topicId(it.hit.queue()) == topic)
                                .filter(it -> it.position >= rig.store.startPosition())
                                .map(Sent::hit)
                                .toList());
            }
        }
    }

    @Test
    void aRestartKeepsTheFilesAndTheyGoWithTheirSegments() throws IOException {
        while (rig.store.endPosition() < 4L * Rig.SEGMENT_BYTES) {
            send(1, 100);
            follow();
        }
        List<Path> before = rig.files("keys", ".keys");
        restart();
        follow();
        assertThat(rig.files("keys", ".keys")).isNotEmpty().containsAll(before);

        rig.keeping(Rig.SEGMENT_BYTES).settle(true);
        follow();
        assertThat(rig.files("keys", ".keys")).doesNotContain(before.getFirst());
    }

    @Test
    void passesOverControlBatchesAndWhatIsNotCommitted() throws IOException {
        ByteBuffer marker = batch(QueueId.of(1, 0), List.of("k"), Codec.NONE);
        marker.putShort(49, (short) 0x30);
        CRC32C crc = new CRC32C();
        crc.update(marker.slice(49, marker.limit() - 49));
        rig.store.append(marker.putInt(45, (int) crc.getValue()));
        rig.store.append(batch(QueueId.of(1, 0), List.of("k"), Codec.NONE));
        rig.commitAll();
        rig.store.append(batch(QueueId.of(1, 0), List.of("k"), Codec.NONE));

        assertThat(find(1, "k")).containsExactly(new Hit(QueueId.of(1, 0), 1));
    }

    private void openIndex() {
        files = new KeyFiles(rig.store, topic -> !turnedOff.contains(topic), ROWS_IN_MEMORY);
        follower = new KeyFollower(files);
        backfill = new KeyBackfill(files, follower);
    }

    private void send(int topic, int count) {
        long queue = QueueId.of(topic, random.nextInt(3));
        List<String> keys = random.ints(count, 0, 500)
                .mapToObj(number -> number < 300 ? "key-" + number : "frequent")
                .toList();
        ByteBuffer batch = batch(queue, keys, List.of(Codec.values()).get(random.nextInt(Codec.values().length)));
        long position = rig.store.append(batch);
        rig.commitAll();
        for (int i = 0; i < count; i++) {
            sent.add(new Sent(keys.get(i), new Hit(queue, BatchRecord.baseOffset(batch, 0) + i), position));
        }
    }

    private static ByteBuffer batch(long queue, List<String> keys, Codec codec) {
        BatchWriter writer = new BatchWriter();
        writer.begin(queue);
        keys.forEach(key -> writer.append(0, key.getBytes(UTF_8), null, Map.of(), new byte[8]));
        return writer.finish(codec).slice();
    }

    /** The log then grows past where it had been, before the index has looked. */
    private void cut() {
        long end = rig.store.endPosition();
        long position = sent.get(Math.max(0, sent.size() - 1 - random.nextInt(2_000))).position;
        if (position > lastSettledEnd) {
            rig.store.truncate(position);
            sent.removeIf(it -> it.position >= position);
            rig.store.beginEpoch(++epoch);
            while (rig.store.endPosition() <= end) {
                send(1, 50);
            }
        }
    }

    private void restart() throws IOException {
        rig.restart();
        rig.commitAll();
        openIndex();
    }

    private void spoilAFile() throws IOException {
        List<Path> all = Files.exists(rig.dir.resolve("keys")) ? rig.files("keys", ".keys") : List.of();
        if (!all.isEmpty()) {
            Path file = all.get(random.nextInt(all.size()));
            Files.write(file, new byte[random.nextBoolean() ? (int) Files.size(file) : 2]);
        }
    }

    private void follow() throws IOException {
        follower.tidy();
        for (boolean more = true; more; ) {
            more = follower.step();
        }
    }

    private List<Hit> find(int topic, String key) throws IOException {
        CRC32C crc = new CRC32C();
        crc.update(key.getBytes(UTF_8));
        KeySearch search = new KeySearch(
                files,
                follower,
                backfill,
                new KeySearch.Query(
                        topic, (int) crc.getValue(), 0, rig.store.commitPosition(), Map.of(), Integer.MAX_VALUE));
        for (int steps = 0; search.step() != KeySearch.Progress.DONE; steps++) {
            assertThat(steps).as("steps with seed %d", seed).isLessThan(1_000);
            follow();
            backfill.step(KeyBackfill.Reach.NOTHING);
        }
        return search.hits();
    }
}

package io.keelmq.broker.core.timer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.Schedule;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimerIndexTest {
    private static final int IDS = 3_000;
    private static final long SEGMENT_BYTES = 100_000;

    @TempDir
    Path directory;

    private final Map<Integer, TimerIndex.Standing> model = new HashMap<>();
    private TimerIndex index;

    @BeforeEach
    void create() {
        index = new TimerIndex(directory, 0);
    }

    @AfterEach
    void close() {
        index.close();
    }

    @Test
    void agreesWithAModelThroughSealsMergesAndRestarts() throws IOException {
        long seed = Long.getLong("seed", System.nanoTime());
        System.out.println("seed " + seed);
        Random random = new Random(seed);
        for (int round = 0; round < 30; round++) {
            for (int step = random.nextInt(2_000); step > 0; step--) {
                int id = random.nextInt(IDS);
                if (model.get(id) instanceof TimerIndex.Pending(Timer timer) && random.nextInt(3) > 0) {
                    append(Decision.cancel(timer, record(id, timer.millis()), round)
                            .records()
                            .getFirst());
                    model.put(id, new TimerIndex.Ended(false, round));
                } else {
                    schedule(id, random.nextInt(1_000));
                }
            }
            assertThat(index.seal()).isTrue();
            check();
            index.maintain(_ -> true, 0);
            if (random.nextInt(4) == 0) {
                index.close();
                index = TimerIndex.open(directory);
            }
        }
        check();
        assertThat(files()).hasSizeLessThan(15);
    }

    @Test
    void timersOfOneInstantComeInTheLogsOrderWhileOthersArrive() {
        Timer first = schedule(1, 5);
        Timer second = schedule(2, 5);
        append(Decision.drop(first).records().getFirst());
        assertThat(index.first(false, 5, 10)).containsExactly(second);

        Timer third = schedule(3, 5);
        assertThat(index.first(false, 5, 10)).containsExactly(second, third);
        Timer earlier = schedule(4, 4);
        assertThat(index.first(false, 5, 10)).containsExactly(earlier, second, third);
        append(Decision.drop(earlier).records().getFirst());
        assertThat(index.first(false, 4, 10)).isEmpty();
        assertThat(index.first(false, 5, 10)).containsExactly(second, third);
    }

    @Test
    void anOutcomeIsForgottenInTime() {
        Timer timer = schedule(1, 5);
        append(Decision.cancel(timer, record(1, 5), 7).records().getFirst());
        assertThat(index.find(idOf(1), 7 + TimerIndex.MEMORY.toMillis())).isEqualTo(new TimerIndex.Ended(false, 7));
        assertThat(index.find(idOf(1), 8 + TimerIndex.MEMORY.toMillis())).isNull();
    }

    @Test
    void aSealWaitsForTheLogAndDamageIsNoticed() throws IOException {
        schedule(1, 5);
        index.seal();
        index.maintain(_ -> false, 0);
        assertThat(index.storedPosition()).isZero();
        index.maintain(_ -> true, 0);
        assertThat(index.storedPosition()).isEqualTo(index.position());
        index.close();

        byte[] bytes = Files.readAllBytes(files().getFirst());
        bytes[12] ^= 1;
        Files.write(files().getFirst(), bytes);
        index = TimerIndex.open(directory);
        assertThatThrownBy(() -> index.first(false, 10, 1)).isInstanceOf(UncheckedIOException.class);
        assertThat(index.isDamaged()).isTrue();
    }

    private void check() {
        for (int id = 0; id < IDS; id++) {
            assertThat(index.find(idOf(id), 0)).isEqualTo(model.get(id));
        }
        List<Timer> pending = model.values().stream()
                .flatMap(standing ->
                        standing instanceof TimerIndex.Pending(Timer timer) ? Stream.of(timer) : Stream.empty())
                .sorted(Comparator.comparingLong(Timer::millis).thenComparingLong(Timer::position))
                .toList();
        assertThat(index.first(false, 1_000, IDS)).isEqualTo(pending);
        assertThat(index.ofTopic(2, false, 0, 0, 1_000, IDS))
                .isEqualTo(
                        pending.stream().filter(timer -> timer.topicId() == 2).toList());
        assertThat(index.count(false)).isEqualTo(pending.size());
        assertThat(index.liveBytes().values().stream().mapToLong(bytes -> bytes).sum())
                .isEqualTo(pending.stream().mapToLong(Timer::length).sum());
    }

    private Timer schedule(int id, long millis) {
        ByteBuffer record = record(id, millis).encode();
        Timer timer = new Timer(1 + id % 3, false, millis, index.position(), record.limit());
        append(record);
        model.put(id, new TimerIndex.Pending(timer));
        return timer;
    }

    private void append(ByteBuffer record) {
        index.apply(record, index.position(), index.position() / SEGMENT_BYTES * SEGMENT_BYTES);
        index.advance(index.position() + record.limit(), 1);
    }

    private List<Path> files() throws IOException {
        try (Stream<Path> files = Files.list(directory)) {
            return files.filter(file -> file.toString().endsWith(".rows")).toList();
        }
    }

    private static TimerId idOf(int id) {
        return TimerId.of(1 + id % 3, false, "id-" + id);
    }

    private static TimerRecord record(int id, long millis) {
        BatchWriter batch = new BatchWriter();
        batch.begin(QueueId.of(1 + id % 3, 0));
        batch.append(0, null, null, Map.of(), new byte[1]);
        return new TimerRecord(new Schedule(false, millis, "id-" + id), batch.finish(Codec.NONE));
    }
}

package io.keelmq.client.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.Gap;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.internal.cluster.TopicRoute;
import io.keelmq.proto.base.Placement;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class FetchBufferTest {
    private static final int FULL_BYTES = 20_000;
    private static final int QUEUE_LIMIT_BYTES = 8_000;
    private static final TopicRoute TOPIC = new TopicRoute(
            1,
            "orders",
            4,
            List.of(Placement.newBuilder().setCount(4).setShard("s1").build()),
            List.of());

    private final AtomicInteger fetcherWakes = new AtomicInteger();
    private final List<Gap> gaps = new ArrayList<>();
    private FetchBuffer buffer = newBuffer();

    /** Plays both the fetcher and a consumer that stops, fails and pauses at random. */
    @Property(tries = 200)
    void everyMessageComesOnceAndInOrderWhateverIsPutBackOrEvicted(@ForAll Random random) {
        buffer = newBuffer();
        List<FetchCursor> cursors = IntStream.range(0, 4).mapToObj(this::cursor).toList();
        long[] expected = new long[4];
        MessageIterator turn = turn(Set.of());
        for (int step = 0; step < 400; step++) {
            FetchCursor cursor = cursors.get(random.nextInt(4));
            switch (random.nextInt(6)) {
                case 0, 1 -> fetch(cursor, List.of(Codec.values()).get(random.nextInt(Codec.values().length)));
                case 2 -> buffer.hold(cursor.queue, random.nextBoolean());
                case 3 ->
                    buffer.evict(List.of())
                            .forEach(dropped ->
                                    cursors.get(dropped.queue().name().queue()).offset = dropped.range().from);
                default -> consume(turn, random.nextInt(25), random.nextInt(4) == 0, expected);
            }
        }
        cursors.forEach(cursor -> buffer.hold(cursor.queue, false));
        while (buffer.hasReadyQueues()) {
            consume(turn, Integer.MAX_VALUE, false, expected);
        }
        assertThat(cursors).allSatisfy(cursor -> {
            assertThat(cursor.queue.position())
                    .isEqualTo(expected[cursor.queue.name().queue()]);
            assertThat(cursor.queue.position()).isGreaterThanOrEqualTo(cursor.offset);
            assertThat(cursor.queue.bytes).isZero();
        });
    }

    @Example
    void aQueueHasOneTurnAtATime() {
        FetchCursor cursor = cursor(0);
        fetch(cursor, Codec.NONE);
        MessageIterator first = turn(Set.of());
        assertThat(buffer.take(first)).isTrue();
        fetch(cursor, Codec.NONE);

        assertThat(buffer.take(turn(Set.of()))).isFalse();
        buffer.finish(first, false);
        assertThat(buffer.take(turn(Set.of()))).isTrue();
    }

    @Example
    void aGreedyQueueIsParkedUntilItIsHungryAgain() {
        FetchCursor cursor = cursor(0);
        while (fetch(cursor, Codec.NONE).isEmpty()) {
            assertThat(cursor.queue.bytes).isLessThanOrEqualTo(QUEUE_LIMIT_BYTES);
        }
        assertThat(buffer.takeUnparked()).isEmpty();

        consume(turn(Set.of()), Integer.MAX_VALUE, false, new long[1]);
        assertThat(buffer.takeUnparked()).containsExactly(cursor.queue);
        assertThat(fetcherWakes).hasValue(1);
    }

    @Example
    void aPausedQueueGivesUpItsBytesOnlyWhenTheBufferIsFull() {
        FetchCursor cursor = cursor(0);
        buffer.pause(cursor.queue, true);
        while (buffer.hasRoom()) {
            assertThat(buffer.evict(List.of())).isEmpty();
            fetch(cursor, Codec.NONE);
        }

        assertThat(buffer.evict(List.of()))
                .extracting(dropped -> dropped.range().from)
                .containsExactly(0L);
        assertThat(fetcherWakes).hasValue(1);
        assertThat(buffer.hasRoom()).isTrue();
    }

    @Example
    void theTagFilterIsExactAndTheEndFallsInsideABatch() {
        FetchCursor cursor = cursor(0);
        cursor.queue.endAt(7);
        fetch(cursor, Codec.LZ4);
        assertThat(buffer.isAtEnd()).isFalse();

        assertThat(drain(turn(Set.of("tag-1")))).containsExactly(1L, 4L);
        assertThat(cursor.queue.position()).isEqualTo(7);
        assertThat(buffer.isAtEnd()).isTrue();
    }

    @Example
    void anUndecodableBatchIsAGapThatStaysUntilSkipped() {
        FetchCursor cursor = cursor(0);
        byte[] spoilt = batch(0, Codec.ZSTD);
        spoilt[BatchRecord.HEADER_BYTES] ^= 1;
        buffer.add(List.of(cursor.rangeTo(10, spoilt, null, "a")));
        cursor.offset = 10;
        fetch(cursor, Codec.ZSTD);
        MessageIterator turn = turn(Set.of());

        assertThat(drain(turn)).isEmpty();
        assertThat(buffer.take(turn)).isTrue();
        assertThat(turn.next(1)).isNull();
        turn.skipGap();
        buffer.finish(turn, true);

        assertThat(gaps).extracting(Gap::reason).containsExactly(Gap.Reason.UNDECODABLE);
        assertThat(gaps.get(0).missed()).isEqualTo(10);
        assertThat(drain(turn)).hasSize(10).startsWith(10L);
    }

    @Example
    void aTruncationIsToldInOrderAndTakesTheQueueBack() {
        FetchCursor cursor = cursor(0);
        fetch(cursor, Codec.NONE);
        Gap cut = new Gap(cursor.queue.name(), Gap.Reason.TRUNCATED, 10, 0, "cut");
        buffer.add(List.of(cursor.rangeTo(0, null, cut, "a")));
        cursor.offset = 0;
        fetch(cursor, Codec.NONE);
        MessageIterator turn = turn(Set.of());

        assertThat(drain(turn)).hasSize(10);
        assertThat(buffer.take(turn)).isTrue();
        turn.skipGap();
        buffer.finish(turn, true);

        assertThat(gaps).containsExactly(cut);
        assertThat(drain(turn)).hasSize(10).startsWith(0L);
    }

    @Example
    void aBarrierHoldsEvenThePositionThatATagFilterWouldCarryPastIt() {
        FetchCursor cursor = cursor(0);
        fetch(cursor, Codec.NONE);
        buffer.add(List.of(cursor.rangeTo(30, null, null, "a")));
        cursor.offset = 30;
        fetch(cursor, Codec.NONE);
        buffer.setBarrier(cursor.queue, 20);
        MessageIterator turn = turn(Set.of());

        assertThat(drain(turn)).hasSize(10);
        assertThat(cursor.queue.position()).isEqualTo(20);
        assertThat(buffer.take(turn)).isFalse();

        buffer.setBarrier(cursor.queue, Long.MAX_VALUE);
        assertThat(drain(turn)).isEmpty();
        assertThat(drain(turn)).hasSize(10).startsWith(30L);
    }

    @Example
    void aBatchFromBeyondABarrierIsWithheldThoughItsRangeBeginsBefore() {
        FetchCursor cursor = cursor(0);
        buffer.add(List.of(cursor.rangeTo(30, batch(20, Codec.LZ4), null, "a")));
        buffer.setBarrier(cursor.queue, 15);
        MessageIterator turn = turn(Set.of());

        assertThat(drain(turn)).isEmpty();
        assertThat(cursor.queue.position()).isEqualTo(15);

        buffer.setBarrier(cursor.queue, Long.MAX_VALUE);
        assertThat(drain(turn)).hasSize(10).startsWith(20L);
    }

    @Example
    void redrivenLettersTakeTurnsWithTheirOriginAndNeverWithoutIt() {
        FetchCursor origin = cursor(0);
        FetchCursor letters = new FetchCursor(
                new QueueBuffer(new TopicRoute(2, "dlq-redrive.1.1.g", 4, TOPIC.placements(), List.of()), 0, true));
        MessageIterator turn = turn(Set.of());
        fetch(letters, Codec.NONE);
        assertThat(buffer.take(turn)).isFalse();

        fetch(origin, Codec.NONE);
        assertThat(buffer.take(turn)).isTrue();
        buffer.pair(origin.queue, letters.queue);
        assertThat(buffer.take(turn(Set.of()))).isFalse();

        while (turn.next(1) != null) {
            assertThat(turn.queue()).isSameAs(origin.queue);
        }
        buffer.finish(turn, false);
        assertThat(buffer.take(turn)).isTrue();
        assertThat(turn.queue()).isSameAs(letters.queue);
    }

    @Example
    void theRedriveHeaderHidesOnlyWhatReleaseOneStored() {
        ReceivedMessage copy = new DecodedMessage(
                new TopicQueue("orders", 0),
                0,
                0,
                null,
                null,
                Map.of(DeadLetter.REDRIVEN_FOR_HEADER, "billing".getBytes(UTF_8)),
                new byte[0],
                true,
                "a",
                1,
                null,
                0,
                0);
        for (boolean older : new boolean[] {true, false}) {
            buffer = newBuffer();
            FetchBuffer.Fetched fetched = cursor(0).rangeTo(10, batch(0, Codec.NONE), null, "a");
            fetched.range().mayHaveMarkers = older;
            buffer.add(List.of(fetched));
            MessageIterator turn = turn(Set.of());
            assertThat(drain(turn)).hasSize(10);

            assertThat(turn.isFor("billing", copy)).isTrue();
            assertThat(turn.isFor("audit", copy)).isEqualTo(!older);
        }
    }

    private void consume(MessageIterator turn, int messages, boolean failLast, long[] expected) {
        if (!buffer.take(turn)) {
            return;
        }
        int number = turn.queue().name().queue();
        ReceivedMessage message;
        for (int i = 0; i < messages && (message = turn.next(1)) != null; i++) {
            assertThat(message.offset()).isEqualTo(expected[number]);
            assertThat(message.bodyText()).isEqualTo(body(expected[number]));
            if (failLast && i == messages - 1) {
                turn.rewind(message.offset());
            } else {
                expected[number]++;
            }
        }
        buffer.finish(turn, messages % 2 == 0);
    }

    private List<Long> drain(MessageIterator turn) {
        assertThat(buffer.take(turn)).isTrue();
        List<Long> offsets = new ArrayList<>();
        for (ReceivedMessage message = turn.next(1); message != null; message = turn.next(1)) {
            offsets.add(message.offset());
        }
        buffer.finish(turn, true);
        return offsets;
    }

    private List<QueueBuffer> fetch(FetchCursor cursor, Codec codec) {
        FetchBuffer.Fetched range = cursor.rangeTo(cursor.offset + 10, batch(cursor.offset, codec), null, "a");
        cursor.offset += 10;
        return buffer.add(List.of(range));
    }

    private static byte[] batch(long baseOffset, Codec codec) {
        BatchWriter writer = new BatchWriter();
        writer.begin(0);
        for (long offset = baseOffset; offset < baseOffset + 10; offset++) {
            writer.append(0, null, "tag-" + offset % 3, Map.of(), body(offset).getBytes(UTF_8));
        }
        ByteBuffer record = writer.finish(codec);
        BatchRecord.stamp(record, 0, baseOffset, 1);
        byte[] bytes = new byte[record.limit()];
        record.get(bytes);
        return bytes;
    }

    private static String body(long offset) {
        return "x".repeat(100) + offset;
    }

    private FetchCursor cursor(int number) {
        QueueBuffer queue = new QueueBuffer(TOPIC, number);

        buffer.reset(queue, 0);
        return new FetchCursor(queue);
    }

    private FetchBuffer newBuffer() {
        return new FetchBuffer(FULL_BYTES, QUEUE_LIMIT_BYTES, fetcherWakes::incrementAndGet, () -> {});
    }

    private MessageIterator turn(Set<String> tags) {
        ReaderBuilder options = new ReaderBuilder(null);
        options.tags(tags.toArray(String[]::new)).onGap(gaps::add);
        return new MessageIterator(options.readConfig(""));
    }
}

package io.keelmq.client.internal.read;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.Gap;
import io.keelmq.client.ReceivedMessage;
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

class InboxTest {
    private static final int FULL_BYTES = 20_000;
    private static final int LANE_LIMIT_BYTES = 8_000;
    private static final TopicRoute TOPIC = new TopicRoute(
            1,
            "orders",
            4,
            List.of(Placement.newBuilder().setCount(4).setShard("s1").build()));

    private final AtomicInteger fetcherWakes = new AtomicInteger();
    private final List<Gap> gaps = new ArrayList<>();
    private Inbox inbox = newInbox();

    /** Plays both the fetcher and a consumer that stops, fails and pauses at random. */
    @Property(tries = 200)
    void everyMessageComesOnceAndInOrderWhateverIsPutBackOrEvicted(@ForAll Random random) {
        inbox = newInbox();
        List<Cursor> cursors = IntStream.range(0, 4).mapToObj(this::cursor).toList();
        long[] expected = new long[4];
        Turn turn = turn(Set.of());
        for (int step = 0; step < 400; step++) {
            Cursor cursor = cursors.get(random.nextInt(4));
            switch (random.nextInt(6)) {
                case 0, 1 -> fetch(cursor, List.of(Codec.values()).get(random.nextInt(3)));
                case 2 -> inbox.hold(cursor.lane, random.nextBoolean());
                case 3 -> inbox.evict(List.of()).forEach(dropped -> dropped.lane.cursor.offset = dropped.from);
                default -> consume(turn, random.nextInt(25), random.nextInt(4) == 0, expected);
            }
        }
        cursors.forEach(cursor -> inbox.hold(cursor.lane, false));
        while (inbox.hasReadyLanes()) {
            consume(turn, Integer.MAX_VALUE, false, expected);
        }
        assertThat(cursors).allSatisfy(cursor -> {
            assertThat(cursor.lane.position())
                    .isEqualTo(expected[cursor.lane.queue().queue()]);
            assertThat(cursor.lane.position()).isGreaterThanOrEqualTo(cursor.offset);
            assertThat(cursor.lane.bytes).isZero();
        });
    }

    @Example
    void aLaneHasOneTurnAtATime() {
        Cursor cursor = cursor(0);
        fetch(cursor, Codec.NONE);
        Turn first = turn(Set.of());
        assertThat(inbox.take(first)).isTrue();
        fetch(cursor, Codec.NONE);

        assertThat(inbox.take(turn(Set.of()))).isFalse();
        inbox.finish(first, false);
        assertThat(inbox.take(turn(Set.of()))).isTrue();
    }

    @Example
    void aGreedyLaneIsParkedUntilItIsHungryAgain() {
        Cursor cursor = cursor(0);
        while (fetch(cursor, Codec.NONE).isEmpty()) {
            assertThat(cursor.lane.bytes).isLessThanOrEqualTo(LANE_LIMIT_BYTES);
        }
        assertThat(inbox.takeUnparked()).isEmpty();

        consume(turn(Set.of()), Integer.MAX_VALUE, false, new long[1]);
        assertThat(inbox.takeUnparked()).containsExactly(cursor.lane);
        assertThat(fetcherWakes).hasValue(1);
    }

    @Example
    void aPausedLaneGivesUpItsBytesOnlyWhenTheInboxIsFull() {
        Cursor cursor = cursor(0);
        inbox.pause(cursor.lane, true);
        while (inbox.hasRoom()) {
            assertThat(inbox.evict(List.of())).isEmpty();
            fetch(cursor, Codec.NONE);
        }

        assertThat(inbox.evict(List.of())).extracting(piece -> piece.from).containsExactly(0L);
        assertThat(fetcherWakes).hasValue(1);
        assertThat(inbox.hasRoom()).isTrue();
    }

    @Example
    void theTagFilterIsExactAndTheEndFallsInsideABatch() {
        Cursor cursor = cursor(0);
        cursor.lane.endAt(7);
        fetch(cursor, Codec.LZ4);
        assertThat(inbox.isAtEnd()).isFalse();

        assertThat(drain(turn(Set.of("tag-1")))).containsExactly(1L, 4L);
        assertThat(cursor.lane.position()).isEqualTo(7);
        assertThat(inbox.isAtEnd()).isTrue();
    }

    @Example
    void anUndecodableBatchIsAGapThatStaysUntilSkipped() {
        Cursor cursor = cursor(0);
        byte[] spoilt = batch(0, Codec.ZSTD);
        spoilt[BatchRecord.HEADER_BYTES] ^= 1;
        inbox.add(List.of(new Piece(cursor, 10, spoilt, null, "a")));
        cursor.offset = 10;
        fetch(cursor, Codec.ZSTD);
        Turn turn = turn(Set.of());

        assertThat(drain(turn)).isEmpty();
        assertThat(inbox.take(turn)).isTrue();
        assertThat(turn.next(1)).isNull();
        turn.skipGap();
        inbox.finish(turn, true);

        assertThat(gaps).extracting(Gap::reason).containsExactly(Gap.Reason.UNDECODABLE);
        assertThat(gaps.get(0).missed()).isEqualTo(10);
        assertThat(drain(turn)).hasSize(10).startsWith(10L);
    }

    @Example
    void aTruncationIsToldInOrderAndTakesTheLaneBack() {
        Cursor cursor = cursor(0);
        fetch(cursor, Codec.NONE);
        Gap cut = new Gap(cursor.lane.queue(), Gap.Reason.TRUNCATED, 10, 0, "cut");
        inbox.add(List.of(new Piece(cursor, 0, null, cut, "a")));
        cursor.offset = 0;
        fetch(cursor, Codec.NONE);
        Turn turn = turn(Set.of());

        assertThat(drain(turn)).hasSize(10);
        assertThat(inbox.take(turn)).isTrue();
        turn.skipGap();
        inbox.finish(turn, true);

        assertThat(gaps).containsExactly(cut);
        assertThat(drain(turn)).hasSize(10).startsWith(0L);
    }

    private void consume(Turn turn, int messages, boolean failLast, long[] expected) {
        if (!inbox.take(turn)) {
            return;
        }
        int queue = turn.lane().queue().queue();
        ReceivedMessage message;
        for (int i = 0; i < messages && (message = turn.next(1)) != null; i++) {
            assertThat(message.offset()).isEqualTo(expected[queue]);
            assertThat(message.bodyText()).isEqualTo(body(expected[queue]));
            if (failLast && i == messages - 1) {
                turn.rewind(message.offset());
            } else {
                expected[queue]++;
            }
        }
        inbox.finish(turn, messages % 2 == 0);
    }

    private List<Long> drain(Turn turn) {
        assertThat(inbox.take(turn)).isTrue();
        List<Long> offsets = new ArrayList<>();
        for (ReceivedMessage message = turn.next(1); message != null; message = turn.next(1)) {
            offsets.add(message.offset());
        }
        inbox.finish(turn, true);
        return offsets;
    }

    private List<Lane> fetch(Cursor cursor, Codec codec) {
        Piece piece = new Piece(cursor, cursor.offset + 10, batch(cursor.offset, codec), null, "a");
        cursor.offset += 10;
        return inbox.add(List.of(piece));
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

    private Cursor cursor(int queue) {
        Lane lane = new Lane(TOPIC, queue);
        lane.cursor = new Cursor(lane, null);
        inbox.reset(lane, 0);
        return lane.cursor;
    }

    private Inbox newInbox() {
        return new Inbox(FULL_BYTES, LANE_LIMIT_BYTES, fetcherWakes::incrementAndGet, () -> {});
    }

    private Turn turn(Set<String> tags) {
        ReaderBuilder options = new ReaderBuilder(null);
        options.tags(tags.toArray(String[]::new)).onGap(gaps::add);
        return new Turn(options.readConfig());
    }
}

package io.keelmq.broker.core.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.group.ClassicGroups.Offset;
import io.keelmq.proto.batch.LogRecord;
import io.keelmq.proto.batch.QueueId;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ClassicGroupsTest {
    private static final String NAME = "billing/été";

    private final ClassicGroups groups = new ClassicGroups();

    @Test
    void aSnapshotKeepsAGroupThatTakesManyRecords() {
        byte[] generation = new byte[300_000];
        new Random(1).nextBytes(generation);
        List<Offset> offsets = IntStream.range(0, 20_000)
                .mapToObj(queue -> queue == 5
                        ? Offset.deleted(QueueId.of(1, queue))
                        : new Offset(QueueId.of(1, queue), queue, 3, "é" + queue))
                .toList();
        apply(groups, ClassicGroups.held(NAME, 4, 5, 6));
        ClassicGroups.generation(NAME, generation).forEach(record -> apply(groups, record));
        ClassicGroups.offsets(NAME, offsets).forEach(record -> apply(groups, record));

        ClassicGroups restored = new ClassicGroups();
        groups.snapshot(record -> apply(restored, record));

        ClassicGroups.Group group = restored.find(NAME);
        assertThat(List.of(group.id(), group.token(), group.usedAtMillis())).containsExactly(4L, 5L, 6L);
        assertThat(group.generation()).isEqualTo(generation);
        assertThat(Set.copyOf(group.offsets().toList())).isEqualTo(Set.copyOf(offsets));
        assertThat(restored.offsetBytes()).isEqualTo(groups.offsetBytes());
    }

    @Test
    void aDeletedTopicOrGroupGivesItsRoomBack() {
        Offset kept = new Offset(QueueId.of(2, 0), 1, -1, "");
        ClassicGroups.offsets(NAME, List.of(new Offset(QueueId.of(1, 0), 1, -1, "note"), kept))
                .forEach(record -> apply(groups, record));

        groups.topicDeleted(1);
        assertThat(groups.find(NAME).offsets()).containsExactly(kept);
        assertThat(groups.offsetBytes()).isEqualTo(kept.heapBytes());

        apply(groups, ClassicGroups.removed(NAME));
        assertThat(groups.names()).isEmpty();
        assertThat(groups.offsetBytes()).isZero();
    }

    private static void apply(ClassicGroups to, ByteBuffer record) {
        to.apply(LogRecord.type(record, 0), LogRecord.payload(record, 0), 0, 0);
    }
}

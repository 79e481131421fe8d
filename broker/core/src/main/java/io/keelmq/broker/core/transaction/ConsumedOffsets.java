package io.keelmq.broker.core.transaction;

import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.GroupCoordinator;
import io.keelmq.broker.core.group.GroupRecords;
import io.keelmq.broker.core.group.OffsetCommit;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.replica.LogHistory;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Checks the offsets that a transaction commits for groups, and makes their records. Log thread. */
public final class ConsumedOffsets {
    /** The messages from {@code first} up to {@code next}, which a member of one of the SDK's groups has consumed. */
    public record Stretch(long groupId, long queue, long token, long first, long next, int epoch) {}

    private final GroupCoordinator groups;
    private final ClassicGroups classicGroups;
    private BiConsumer<String, List<ClassicGroups.Offset>> classicListener = (_, _) -> {};

    ConsumedOffsets(GroupCoordinator groups, ClassicGroups classicGroups) {
        this.groups = groups;
        this.classicGroups = classicGroups;
    }

    /** The listener hears of offsets of Kafka's groups just before they are committed. */
    public void tell(BiConsumer<String, List<ClassicGroups.Offset>> listener) {
        classicListener = listener;
    }

    /** Fails if an election has cut any of these messages, whose offsets others may have by now. From any thread. */
    CompletableFuture<?> requireInHistory(List<Stretch> consumed) {
        LogHistory history = groups.replica().history();
        List<OffsetCommit> suspects = consumed.stream()
                .filter(each -> history.mayBeCut(each.epoch))
                .map(each -> new OffsetCommit(each.queue, each.next, each.token, each.epoch))
                .toList();
        return suspects.isEmpty()
                ? CompletableFuture.completedFuture(true)
                : groups.limitToHistory(suspects, history, List.of()).thenAccept(limited -> {
                    if (IntStream.range(0, suspects.size())
                            .anyMatch(i ->
                                    limited.get(i).offset() < suspects.get(i).offset())) {
                        throw ProblemException.permanent(
                                ProblemCode.CONSUMED_ELSEWHERE,
                                "an election has cut a message that the transaction consumed");
                    }
                });
    }

    /** Throws unless the caller still owns each queue, and nothing else has consumed its messages or may yet. */
    List<PendingOffset> admit(List<Stretch> consumed) {
        consumed.stream()
                .collect(Collectors.groupingBy(
                        Stretch::groupId, Collectors.mapping(Stretch::queue, Collectors.toList())))
                .forEach(groups::requireNoPendingOffsets);
        for (Stretch each : consumed) {
            if (groups.offsets().token(each.groupId, each.queue) != each.token) {
                throw ProblemException.permanent(
                        ProblemCode.CONSUMED_ELSEWHERE,
                        "the consumer has lost a queue that the transaction consumed from, and its next owner repeats the messages");
            } else if (groups.offsets().offset(each.groupId, each.queue) > each.first) {
                throw ProblemException.permanent(
                        ProblemCode.CONSUMED_ELSEWHERE,
                        "the group has already consumed offset " + each.first + " of " + QueueId.describe(each.queue));
            } else if (each.next > groups.store().reader().endOffset(each.queue)) {
                throw ProblemException.permanent(
                        ProblemCode.BAD_REQUEST,
                        "the transaction consumed past the end of " + QueueId.describe(each.queue));
            }
        }
        return consumed.stream()
                .map(each -> new PendingOffset("", each.groupId, each.token, each.queue, each.next, 0, ""))
                .toList();
    }

    /** A group that has been reset or deleted meanwhile is left as it is. */
    List<ByteBuffer> records(List<PendingOffset> offsets) {
        List<ByteBuffer> records = new ArrayList<>();
        for (PendingOffset each : offsets) {
            if (each.classicGroup().isEmpty()) {
                if (groups.offsets().token(each.groupId(), each.queue()) == each.token()
                        && groups.offsets().offset(each.groupId(), each.queue()) < each.offset()) {
                    records.add(GroupRecords.queues(
                            each.groupId(),
                            List.of(new GroupRecords.QueueProgress(each.queue(), each.token(), each.offset()))));
                }
            } else if (classicGroups.find(each.classicGroup()) != null) {
                List<ClassicGroups.Offset> next =
                        List.of(new ClassicGroups.Offset(each.queue(), each.offset(), each.epoch(), each.metadata()));
                classicListener.accept(each.classicGroup(), next);
                records.addAll(ClassicGroups.offsets(each.classicGroup(), next));
            }
        }
        return records;
    }
}

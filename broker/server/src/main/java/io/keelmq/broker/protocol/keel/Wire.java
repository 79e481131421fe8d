package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.core.archive.Archiver;
import io.keelmq.broker.core.fetch.FetchOptions;
import io.keelmq.broker.core.fetch.StopCause;
import io.keelmq.broker.core.fetch.SubscribeRequest;
import io.keelmq.broker.core.group.CommitKind;
import io.keelmq.broker.core.group.HandlerAttempts;
import io.keelmq.broker.core.group.OffsetCommit;
import io.keelmq.broker.core.group.SettledLetters;
import io.keelmq.broker.core.group.StartOffsets;
import io.keelmq.broker.core.log.Durability;
import io.keelmq.broker.core.lookup.OffsetSpec;
import io.keelmq.broker.core.produce.NewerCodecs;
import io.keelmq.broker.core.produce.ProduceService;
import io.keelmq.broker.core.produce.SendResult;
import io.keelmq.broker.core.replica.LogHistory;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.data.Attempt;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.EpochOrigin;
import io.keelmq.proto.data.Expansions;
import io.keelmq.proto.data.Offsets;
import io.keelmq.proto.data.PurgeProgress;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.SettleLetters;
import io.keelmq.proto.data.Stored;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Converts between the protocol's messages and the core's values. What it cannot convert is a {@link ProblemException}. */
final class Wire {
    private Wire() {}

    static ProduceService.SendHeader header(Send send) {
        require(
                send.getProducerId() != 0
                        && send.getSequence() >= 0
                        && send.getDurability() != Send.Durability.UNRECOGNIZED,
                "a send needs a producer id, a sequence number and a known durability");
        Durability durability = switch (send.getDurability()) {
            case MEMORY -> Durability.MEMORY;
            case SAFE -> Durability.SAFE;
            default -> Durability.DISK;
        };
        checkQueueCount(send.getExpansionsCount(), ProblemCode.BAD_REQUEST);
        Map<Integer, Integer> routedBy = send.getExpansionsCount() == 0
                ? Map.of()
                : send.getExpansionsList().stream()
                        .collect(Collectors.toMap(Expansions::getTopicId, Expansions::getCount, Math::min));
        return new ProduceService.SendHeader(
                send.getProducerId(),
                send.getSequence(),
                durability,
                send.getCatalogVersion(),
                send.getReroutes() ? routedBy : null);
    }

    static Response.Builder stored(SendResult result) {
        Stored.Builder stored = Stored.newBuilder();
        for (long offset : result.baseOffsets()) {
            stored.addBaseOffsets(offset);
        }
        result.refusals()
                .forEach((index, refusal) ->
                        stored.addRefusalsBuilder().setBatchIndex(index).setProblem(refusal.problem()));
        return Response.newBuilder().setStored(stored);
    }

    static SubscribeRequest subscription(Subscribe request, long hotWindowBytes, NewerCodecs codecs) {
        int count = request.getQueuesCount();
        List<Long> offsets = offsetsOf(request.getQueuesList(), request.getOffsetsList());
        require(
                request.getEpochsCount() == 0 || request.getEpochsCount() == count,
                count + " queues came with " + request.getEpochsCount() + " epochs; send one for each, or none");
        require(
                request.getMode() != Subscribe.Mode.UNRECOGNIZED,
                "this broker does not know subscription mode " + request.getModeValue() + "; upgrade it");
        FetchOptions options = new FetchOptions(
                FetchOptions.Mode.valueOf(request.getMode().name()),
                request.getTagBits(),
                threshold(request.getThresholdBytes(), hotWindowBytes),
                threshold(request.getThresholdMessages(), Long.MAX_VALUE),
                request.getReadsEveryCodec() ? _ -> false : codecs::areIn);
        return new SubscribeRequest(
                request.getQueuesList(), offsets, request.getEpochsList(), origins(request.getOriginsList()), options);
    }

    static QueuesStopped.Builder queuesStopped(StopCause cause) {
        boolean lost = cause.reason() == StopCause.Reason.LOST;
        return QueuesStopped.newBuilder()
                .setReason(
                        lost
                                ? QueuesStopped.Reason.EXPIRED
                                : QueuesStopped.Reason.valueOf(cause.reason().name()))
                .setLost(lost)
                .setMessage(cause.message())
                .setThresholdBytes(cause.thresholdBytes())
                .addAllSlaves(cause.slaves());
    }

    static List<OffsetCommit> commits(Commit commit) {
        int count = commit.getQueuesCount();
        require(
                commit.getOffsetsCount() == count
                        && commit.getTokensCount() == count
                        && (commit.getEpochsCount() == count || commit.getEpochsCount() == 0)
                        && commit.getOffsetsList().stream().allMatch(offset -> offset >= 0)
                        && commit.getTokensList().stream().allMatch(token -> token >= 0),
                "a commit needs an offset and a token for each queue, none of them negative, and an epoch for each"
                        + " or for none");
        checkQueueCount(count, ProblemCode.BAD_REQUEST);
        List<OffsetCommit> commits = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int epoch = commit.getEpochsCount() == 0 ? 0 : commit.getEpochs(i);
            commits.add(new OffsetCommit(commit.getQueues(i), commit.getOffsets(i), commit.getTokens(i), epoch));
        }
        return commits;
    }

    static CommitKind kind(Commit commit) {
        if (commit.getReset()) {
            return commit.getSkip() ? CommitKind.SKIP : CommitKind.RESET;
        }
        return commit.getRelease() ? CommitKind.RELEASE : CommitKind.PROGRESS;
    }

    static List<HandlerAttempts> attempts(Commit commit) {
        require(
                commit.getAttemptsCount() <= commit.getQueuesCount()
                        && commit.getAttemptsList().stream()
                                .allMatch(at -> at.getOffset() >= 0
                                        && at.getCount() > 0
                                        && at.getCount() < Integer.MAX_VALUE
                                        && at.getSpan() >= 0
                                        && at.getState() != Attempt.State.UNRECOGNIZED),
                "a commit may have one attempt for each queue, with an offset, a count and a known state");
        return commit.getAttemptsList().stream()
                .map(at -> new HandlerAttempts(
                        at.getQueue(),
                        at.getOffset(),
                        at.getCount(),
                        at.getSpan(),
                        HandlerAttempts.State.valueOf(at.getState().name())))
                .toList();
    }

    static List<SettledLetters.Range> letters(SettleLetters settle) {
        require(
                settle.getLettersCount() <= Limits.MAX_QUEUES_PER_REQUEST
                        && settle.getLettersList().stream().allMatch(range -> range.getStart() >= 0),
                "letters are settled in at most " + Limits.MAX_QUEUES_PER_REQUEST + " ranges, none of them negative");
        return settle.getLettersList().stream()
                .map(range -> new SettledLetters.Range(range.getStart(), range.getEnd()))
                .toList();
    }

    static OffsetSpec spec(StartPoint start) {
        return switch (start.getKind()) {
            case EARLIEST -> new OffsetSpec.Earliest();
            case LATEST -> new OffsetSpec.Latest(start.getAskedInEpoch());
            case TIME -> new OffsetSpec.AtTime(start.getTimeMillis());
            case UNRECOGNIZED ->
                throw badRequest("this broker does not know start point " + start.getKindValue() + "; upgrade it");
        };
    }

    static Response.Builder purgeProgress(Archiver.Progress progress) {
        return Response.newBuilder()
                .setPurgeProgress(PurgeProgress.newBuilder()
                        .setPosition(progress.position())
                        .setDone(progress.done())
                        .setTrouble(progress.trouble()));
    }

    static Response.Builder fenced(Set<Long> queues) {
        return offsets(List.of(), queues, 0);
    }

    static Response.Builder offsets(StartOffsets start) {
        Response.Builder response = offsets(start.offsets, start.fenced, start.epoch);
        Offsets.Builder answer = response.getOffsetsBuilder()
                .addAllAbandonedQueues(start.abandoned)
                .setMissedMessages(start.missed);
        for (HandlerAttempts at : start.attempts) {
            answer.addAttemptsBuilder()
                    .setQueue(at.queue())
                    .setOffset(at.offset())
                    .setCount(at.count())
                    .setSpan(at.span())
                    .setState(Attempt.State.valueOf(at.state().name()));
        }
        start.settled.forEach(
                range -> answer.addSettledBuilder().setStart(range.start()).setEnd(range.end()));
        return response;
    }

    static Response.Builder offsets(List<Long> offsets, Set<Long> fenced, int epoch) {
        Offsets.Builder answer = Offsets.newBuilder().addAllOffsets(offsets);
        return Response.newBuilder()
                .setOffsets(answer.addAllFencedQueues(fenced).setEpoch(epoch));
    }

    static List<LogHistory.Origin> origins(List<EpochOrigin> origins) {
        return origins.stream()
                .limit(Limits.MAX_EPOCH_ORIGINS)
                .map(origin -> new LogHistory.Origin(origin.getEpoch(), origin.getParent(), origin.getPosition()))
                .toList();
    }

    static List<EpochOrigin> origins(LogHistory history) {
        return history.origins().stream()
                .map(origin -> EpochOrigin.newBuilder()
                        .setEpoch(origin.epoch())
                        .setParent(origin.parent())
                        .setPosition(origin.position())
                        .build())
                .toList();
    }

    /** The protocol refuses too many queues as {@code TOO_LARGE} in a read, and as {@code BAD_REQUEST} for a group. */
    static void checkQueueCount(int queues, ProblemCode code) {
        if (queues > Limits.MAX_QUEUES_PER_REQUEST) {
            String remedy = "name at most " + Limits.MAX_QUEUES_PER_REQUEST + " in each";
            throw ProblemException.permanent(code, "a request names " + queues + " queues; " + remedy);
        }
    }

    /** Checks that there is an offset for each queue, and returns them. */
    static List<Long> offsetsOf(List<Long> queues, List<Long> offsets) {
        int count = queues.size();
        checkQueueCount(count, ProblemCode.TOO_LARGE);
        require(offsets.size() == count, count + " queues came with " + offsets.size() + " offsets; send one for each");
        long least = offsets.stream().min(Long::compare).orElse(0L);
        require(least >= 0, "offset " + least + " is negative; offsets count from 0");
        return offsets;
    }

    static void require(boolean condition, String message) {
        if (!condition) {
            throw badRequest(message);
        }
    }

    static ProblemException badRequest(String message) {
        return ProblemException.permanent(ProblemCode.BAD_REQUEST, message);
    }

    /** The wire's numbers are unsigned, so one that reads as negative is beyond any lag. */
    private static long threshold(long asked, long byDefault) {
        long threshold = asked == 0 ? byDefault : asked;
        return threshold < 0 ? Long.MAX_VALUE : threshold;
    }
}

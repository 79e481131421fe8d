package io.keelmq.broker.cluster;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.CommitKind;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.group.OffsetCommit;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Directory;
import io.keelmq.broker.directory.Peers;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.replication.CopiedOffsets;
import io.keelmq.proto.replication.PeerAnswer;
import io.keelmq.proto.replication.PeerCall;
import io.keelmq.proto.replication.ReplicationMessage;
import io.keelmq.proto.shard.BrokerView;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.replication.PeerConnection;
import io.micrometer.core.instrument.MeterRegistry;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Makes and answers the calls between masters, over their replication ports. Log thread. */
final class PeerCalls implements Peers, PeerConnection.Listener {
    private static final Duration TIMEOUT = Duration.ofSeconds(5);

    /** A dialled connection. It carries calls once its opening one, whose id is 0, has been answered. */
    private static final class Link {
        final PeerConnection connection;
        final SequencedMap<Long, Pending> pending = new LinkedHashMap<>();
        boolean open;

        Link(PeerConnection connection) {
            this.connection = connection;
        }
    }

    private record Pending(PeerCall call, CompletableFuture<PeerAnswer> answer) {}

    final TransactionService transactions;

    private final String shard;
    private final BrokerCore core;
    private final Directory directory;
    private final PeerConnection.Dialer dialer;
    private final Map<String, Link> byAddress = new HashMap<>();
    private long lastId;

    PeerCalls(String shard, BrokerCore core, Directory directory, PeerConnection.Dialer dialer, MeterRegistry metrics) {
        this.shard = shard;
        this.core = core;
        this.directory = directory;
        this.dialer = dialer;
        transactions = new TransactionService(
                core.logThread,
                core.groups,
                core.machines.classicGroups,
                core.machines.transactionalIds,
                new TransactionCalls(shard, this),
                metrics);
    }

    @Override
    public CompletableFuture<PeerAnswer> call(PeerCall call) {
        assert core.logThread.isCurrent();
        if (call.getShard().equals(shard)) {
            return carryOut(call).thenApplyAsync(PeerAnswer.Builder::build, core.logThread);
        }
        Optional<BrokerView> master = Directory.masterOf(directory.shard(call.getShard()));
        if (master.isEmpty()) {
            return CompletableFuture.failedFuture(
                    ProblemException.retriable(ProblemCode.UNAVAILABLE, "shard " + call.getShard() + " has no master"));
        }
        Link link = byAddress.computeIfAbsent(master.get().getReplicationAddress(), address -> {
            Link fresh = new Link(dialer.dial(address));
            send(fresh, PeerCall.getDefaultInstance());
            return fresh;
        });
        long id = ++lastId;
        Pending pending = new Pending(call.toBuilder().setId(id).build(), new CompletableFuture<>());
        link.pending.put(id, pending);
        if (link.open) {
            send(link, pending.call);
        }
        core.logThread.later(TIMEOUT, () -> {
            if (link.pending.containsKey(id)) {
                onClosed(link.connection, "it does not answer");
            }
        });
        return pending.answer;
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored")
    public void onMessage(PeerConnection connection, ReplicationMessage message, ByteBuffer body) {
        if (message.hasCall()) {
            carryOut(message.getCall())
                    .exceptionally(failure -> PeerAnswer.newBuilder().setProblem(problemOf(failure)))
                    .thenAcceptAsync(
                            answer -> connection.send(ReplicationMessage.newBuilder()
                                    .setAnswer(answer.setId(message.getCall().getId()))
                                    .build()),
                            core.logThread);
        } else {
            linkOf(connection).ifPresent(link -> onAnswer(link, message.getAnswer()));
        }
    }

    private void onAnswer(Link link, PeerAnswer answer) {
        if (!link.open) {
            link.open = true;
            link.pending.values().forEach(pending -> send(link, pending.call));
        } else if (link.pending.remove(answer.getId()) instanceof Pending pending) {
            if (answer.hasProblem()) {
                pending.answer.completeExceptionally(new ProblemException(answer.getProblem()));
            } else {
                pending.answer.complete(answer);
            }
        }
    }

    @Override
    public void onClosed(PeerConnection connection, String reason) {
        linkOf(connection).ifPresent(link -> {
            byAddress.values().remove(link);
            connection.close();
            while (link.pending.pollFirstEntry() instanceof Map.Entry<Long, Pending> lost) {
                lost.getValue()
                        .answer
                        .completeExceptionally(ProblemException.uncertain(
                                ProblemCode.UNAVAILABLE,
                                "lost the master of shard "
                                        + lost.getValue().call.getShard() + ": " + reason));
            }
        });
    }

    private CompletableFuture<PeerAnswer.Builder> carryOut(PeerCall call) {
        if (!call.getShard().equals(shard)) {
            return CompletableFuture.failedFuture(
                    ProblemException.retriable(ProblemCode.NOT_MASTER, "this broker belongs to shard " + shard));
        }
        return switch (call.getKindCase()) {
            case READ_FROM ->
                core.groups.offsetsFrom(call.getGroupId(), call.getReadFrom()).thenApply(found -> {
                    CopiedOffsets.Builder page = CopiedOffsets.newBuilder();
                    found.forEach(queue -> page.addQueues(queue.queueId()).addOffsets(queue.offset()));
                    return PeerAnswer.newBuilder().setOffsets(page);
                });
            case WRITE -> write(call.getGroupId(), call.getWrite());
            case FORGET -> core.groups.forget(call.getGroupId()).thenApply(_ -> PeerAnswer.newBuilder());
            case TRANSACTION -> TransactionCalls.carryOut(transactions, call.getTransaction());
            case KIND_NOT_SET ->
                CompletableFuture.failedFuture(ProblemException.permanent(
                        ProblemCode.BAD_REQUEST, "this broker does not know that call; upgrade it"));
        };
    }

    private CompletableFuture<PeerAnswer.Builder> write(long groupId, CopiedOffsets copy) {
        if (copy.getOffsetsCount() != copy.getQueuesCount()
                || copy.getEpochsCount() != copy.getQueuesCount()
                || copy.getQueuesCount() > Limits.MAX_QUEUES_PER_REQUEST) {
            return CompletableFuture.failedFuture(ProblemException.permanent(
                    ProblemCode.BAD_REQUEST, "a copy needs an offset and an epoch for each of a page of queues"));
        }
        List<OffsetCommit> commits = IntStream.range(0, copy.getQueuesCount())
                .mapToObj(i -> new OffsetCommit(
                        copy.getQueues(i),
                        copy.getOffsets(i) < 0 ? GroupOffsets.REMOVED : copy.getOffsets(i),
                        copy.getToken(),
                        copy.getEpochs(i)))
                .toList();
        return core.writer
                .read(() -> {
                    core.writer.requireFormatLevel(ClassicGroups.FORMAT_LEVEL);
                    return true;
                })
                .thenCompose(_ -> core.groups.commit(groupId, commits, CommitKind.RESET, List.of(), List.of()))
                .thenApply(fenced -> {
                    if (!fenced.isEmpty()) {
                        throw ProblemException.permanent(ProblemCode.FENCED, "a newer token holds the group's queues");
                    }
                    return PeerAnswer.newBuilder();
                });
    }

    private Optional<Link> linkOf(PeerConnection connection) {
        return byAddress.values().stream()
                .filter(link -> link.connection.equals(connection))
                .findFirst();
    }

    private static void send(Link link, PeerCall call) {
        link.connection.send(ReplicationMessage.newBuilder().setCall(call).build());
    }

    private static Problem problemOf(Throwable failure) {
        return (ColdPool.causeOf(failure) instanceof ProblemException refusal
                        ? refusal
                        : ProblemException.uncertain(ProblemCode.INTERNAL, failure.toString()))
                .problem();
    }
}

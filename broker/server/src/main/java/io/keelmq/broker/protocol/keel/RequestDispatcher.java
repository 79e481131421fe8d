package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.fetch.SubscribeRequest;
import io.keelmq.broker.core.group.StartOffsets;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.lookup.OffsetSpec;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.produce.ProduceService;
import io.keelmq.broker.core.produce.SendResult;
import io.keelmq.broker.core.transaction.TransactionService;
import io.keelmq.broker.directory.Directory;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Claim;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.FindFence;
import io.keelmq.proto.data.ForgetTopics;
import io.keelmq.proto.data.Lag;
import io.keelmq.proto.data.Purge;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.SettleLetters;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.data.Welcome;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.stats.BrokerFigures;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.micrometer.core.instrument.MeterRegistry;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Predicate;

/** The one place where a request is authorized, translated, and given to the part of the core that carries it out. */
public final class RequestDispatcher {

    final BrokerCore core;
    final AccessList access;
    final Refusals refusals;
    private final String broker;
    private final TransactionRequests transactions;
    private final Function<Predicate<String>, BrokerFigures> figures;

    /** The function describes the broker to a user who may see the groups that pass a test. */
    public RequestDispatcher(
            String broker,
            BrokerCore core,
            TransactionService transactions,
            Directory directory,
            AccessList access,
            Function<Predicate<String>, BrokerFigures> figures,
            MeterRegistry metrics) {
        this.broker = broker;
        this.transactions = new TransactionRequests(core, transactions, directory);
        this.core = core;
        this.access = access;
        this.figures = figures;
        this.refusals = new Refusals(metrics);
    }

    Welcome welcome(int protocolVersion) {
        ProduceService.SizeLimits limits = core.produce.limits();
        return Welcome.newBuilder()
                .setProtocolVersion(protocolVersion)
                .setBroker(broker)
                .setMaxBatchBytes(limits.batchBytes())
                .setMaxSendBytes(limits.sendBytes())
                .setMaxMessageBytes(limits.messageBytes())
                .setSendWindow(Limits.SEND_WINDOW)
                .build();
    }

    /** On the session's event loop. Throws only if the login has ended. */
    void dispatch(ClientSession session, Request request, ByteBuf body) {
        Authorizer user = session.authorizer();
        try {
            route(session, user, request, body);
        } catch (ProblemException refusal) {
            session.refuse(request, refusal);
        }
        if (request.hasCredit() || request.hasSubscribe()) {
            session.fetch.takeTurn();
        } else {
            session.out.flush();
        }
    }

    /** It has no default, so that a new kind of request does not compile until it is routed, and authorized, here. */
    private void route(ClientSession session, Authorizer user, Request request, ByteBuf body) {
        switch (request.getKindCase()) {
            case SEND -> {
                CompletableFuture<SendResult> sent = core.produce.send(Wire.header(request.getSend()), body, user);
                session.answerWrite(request, body.readableBytes(), sent, Wire::stored);
            }
            case TRANSACTION ->
                session.answerWrite(
                        request,
                        body.readableBytes(),
                        transactions.answer(user, request.getTransaction(), body),
                        answer -> Response.newBuilder().setTransaction(answer));
            case CREDIT -> {
                session.out.grant(request.getCredit().getBytes());
                session.respond(request, Response.newBuilder());
            }
            case SUBSCRIBE -> session.respond(request, subscribe(session, request.getSubscribe()));
            case UNSUBSCRIBE -> {
                Wire.checkQueueCount(request.getUnsubscribe().getQueuesCount(), ProblemCode.TOO_LARGE);
                session.fetch.unsubscribe(request.getUnsubscribe().getQueuesList());
                session.respond(request, Response.newBuilder());
            }
            case FIND_OFFSETS -> findOffsets(session, user, request);
            case FIND_KEY -> KeyRequests.find(core.keys, session, user, request);
            case MEASURE_LAG -> measureLag(session, user, request);
            case REPORT_DAMAGE -> reportDamage(session, user, request);
            case CLAIM -> session.answerWrite(request, 0, claim(user, request.getClaim()), Wire::offsets);
            case COMMIT -> session.answerWrite(request, 0, commit(user, request.getCommit()), Wire::fenced);
            case FETCH_COMMITTED ->
                session.answerWrite(request, 0, committed(user, request.getFetchCommitted()), Wire::offsets);
            case FORGET_GROUP -> {
                long groupId = request.getForgetGroup().getGroupId();
                user.requireRemovalOfGroup(groupId);
                session.answerWrite(request, 0, core.groups.forget(groupId), _ -> Response.newBuilder());
            }
            case FORGET_TOPICS ->
                session.answerWrite(request, 0, forget(user, request.getForgetTopics()), _ -> Response.newBuilder());
            case SETTLE_LETTERS ->
                session.answerWrite(request, 0, settle(user, request.getSettleLetters()), _ -> Response.newBuilder());
            case FIND_FENCE ->
                session.answerWrite(
                        request, 0, findFence(user, request.getFindFence()), found -> Wire.offsets(found, Set.of(), 0));
            case PURGE -> {
                user.permissions().requireCluster();
                Purge purge = request.getPurge();
                session.answerWrite(
                        request,
                        0,
                        core.archiver.purge(purge.getPosition(), purge.getOwnsBucket(), purge.getAcceptsLoss()),
                        Wire::purgeProgress);
            }
            case DESCRIBE_BROKER ->
                session.answerWrite(request, 0, core.fetch.queuesByGroup(), served -> describe(user, served));
            case PING -> session.respond(request, Response.newBuilder());
            case LIST_SCHEDULED -> ScheduleCalls.list(core, session, user, request);
            case CHANGE_SCHEDULED -> ScheduleCalls.change(core, session, user, request);
            case HELLO, KIND_NOT_SET ->
                throw Wire.badRequest("this broker does not take a request of kind " + request.getKindCase()
                        + " here; it may be older than the client");
        }
    }

    private Response.Builder describe(Authorizer user, Map<String, Integer> queuesByGroup) {
        BrokerFigures.Builder answer = figures.apply(user::seesGroup).toBuilder();
        queuesByGroup.entrySet().stream()
                .filter(served -> user.seesGroup(served.getKey()))
                .limit(Limits.PAGE_SIZE)
                .forEach(served -> answer.putServedQueues(served.getKey(), served.getValue()));
        return Response.newBuilder().setBrokerFigures(answer);
    }

    private Response.Builder subscribe(ClientSession session, Subscribe subscribe) {
        SubscribeRequest subscription = Wire.subscription(subscribe, core.store.hotWindow(), core.machines.codecs);
        long known = core.catalog.view().version();
        if (subscribe.getCatalogVersion() > known) {
            throw ProblemException.retriable(
                    ProblemCode.CATALOG_BEHIND,
                    "this broker knows the topics up to version " + known + ", not yet " + subscribe.getCatalogVersion()
                            + "; try again");
        }
        subscribe.getQueuesList().forEach(session.out::announceFencesOf);
        // A group of the SDK has a name that would do for a topic, which bounds what is kept here.
        session.fetch.readsFor(Names.isTopic(subscribe.getGroup()) ? subscribe.getGroup() : "");
        session.fetch.subscribe(subscription);
        return Response.newBuilder().addAllOrigins(Wire.origins(core.replica.history()));
    }

    private void findOffsets(ClientSession session, Authorizer user, Request request) {
        List<Long> queues = request.getFindOffsets().getQueuesList();
        user.requireSightOfTopics(queues);
        OffsetSpec spec = Wire.spec(request.getFindOffsets().getStart());
        int epoch = core.store.lastEpoch();
        session.answerLookup(
                request, queues, () -> core.lookup.find(queues, spec), found -> Wire.offsets(found, Set.of(), epoch));
    }

    private void measureLag(ClientSession session, Authorizer user, Request request) {
        List<Long> queues = request.getMeasureLag().getQueuesList();
        user.requireSightOfTopics(queues);
        List<Long> offsets = Wire.offsetsOf(queues, request.getMeasureLag().getOffsetsList());
        session.answerLookup(request, queues, () -> core.lookup.lag(queues, offsets), found -> {
            Response.Builder answer = lag(found);
            for (int i = 0; i < queues.size(); i++) {
                answer.getLagBuilder()
                        .addHeldMessages(core.groups.overdue().messagesFrom(queues.get(i), offsets.get(i)));
            }
            return answer;
        });
    }

    private Response.Builder lag(List<OffsetLookup.QueueLag> queues) {
        Lag.Builder lag = Lag.newBuilder().setHotWindowBytes(core.store.hotWindow());
        queues.forEach(queue ->
                lag.addEndOffsets(queue.endOffset()).addBytes(queue.bytes()).addMillis(queue.millis()));
        return Response.newBuilder().setLag(lag.setSlaveAvailable(core.lookup.hasSlave()));
    }

    private void reportDamage(ClientSession session, Authorizer user, Request request) {
        List<Long> queues = request.getReportDamage().getQueuesList();
        user.requireTopics(Action.CONSUME, queues);
        List<Long> offsets = Wire.offsetsOf(queues, request.getReportDamage().getOffsetsList());
        session.answerLookup(request, queues, () -> core.lookup.verify(queues, offsets), _ -> Response.newBuilder());
    }

    private CompletableFuture<StartOffsets> claim(Authorizer user, Claim claim) {
        user.requireGroup(Action.CONSUME, claim.getGroupId());
        user.requireTopics(Action.CONSUME, claim.getQueuesList());
        Wire.require(claim.getToken() >= 0, "a claim's token must not be negative");
        Wire.checkQueueCount(claim.getQueuesCount(), ProblemCode.BAD_REQUEST);
        return core.groups.claim(
                claim.getGroupId(), claim.getToken(), claim.getQueuesList(), Wire.spec(claim.getStart()));
    }

    private CompletableFuture<Set<Long>> commit(Authorizer user, Commit commit) {
        user.requireGroup(commit.getReset() ? Action.ADMINISTER : Action.CONSUME, commit.getGroupId());
        user.requireSightOfTopics(commit.getQueuesList());
        return core.groups.commit(
                commit.getGroupId(),
                Wire.commits(commit),
                Wire.kind(commit),
                Wire.attempts(commit),
                Wire.origins(commit.getOriginsList()));
    }

    private CompletableFuture<StartOffsets> committed(Authorizer user, FetchCommitted fetch) {
        user.requireSightOfGroup(fetch.getGroupId());
        user.requireSightOfTopics(fetch.getQueuesList());
        Wire.checkQueueCount(fetch.getQueuesCount(), ProblemCode.BAD_REQUEST);
        return core.groups.committed(fetch.getGroupId(), fetch.getQueuesList(), Wire.spec(fetch.getStart()));
    }

    private CompletableFuture<?> forget(Authorizer user, ForgetTopics forget) {
        user.requireGroup(Action.ADMINISTER, forget.getGroupId());
        Wire.checkQueueCount(forget.getTopicIdsCount(), ProblemCode.BAD_REQUEST);
        return core.groups.forgetTopics(forget.getGroupId(), forget.getTopicIdsList());
    }

    private CompletableFuture<?> settle(Authorizer user, SettleLetters settle) {
        user.requireGroup(Action.ADMINISTER, settle.getGroupId());
        user.requireSightOfTopics(List.of(settle.getQueue()));
        return core.groups.settle(settle.getGroupId(), settle.getQueue(), Wire.letters(settle));
    }

    private CompletableFuture<List<Long>> findFence(Authorizer user, FindFence find) {
        List<Long> queues = find.getQueuesList();
        if (queues.isEmpty()) {
            return core.fences.requireSupport().thenApply(_ -> List.of());
        }
        Wire.checkQueueCount(queues.size(), ProblemCode.BAD_REQUEST);
        user.requireSightOfTopics(queues);
        int topicId = QueueId.topicId(queues.getFirst());
        Wire.require(
                find.getExpansion() > 0 && queues.stream().allMatch(queue -> QueueId.topicId(queue) == topicId),
                "a fence is that of one topic's expansion, counted from 1");
        return core.fences.find(topicId, queues, find.getExpansion());
    }
}

package io.keelmq.it.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Message;
import io.grpc.MethodDescriptor;
import io.keelmq.it.cluster.Hellos;
import io.keelmq.proto.access.Quota;
import io.keelmq.proto.access.UserChange;
import io.keelmq.proto.access.UserList;
import io.keelmq.proto.base.Hello;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.base.TopicRetention;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.batch.Tags;
import io.keelmq.proto.control.ClientServiceGrpc;
import io.keelmq.proto.control.ClusterView;
import io.keelmq.proto.control.CreateTopicsRequest;
import io.keelmq.proto.control.DescribeClusterRequest;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.control.ElectionRequest;
import io.keelmq.proto.control.KeyIndexRequest;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.RouteUpdate;
import io.keelmq.proto.control.ShardList;
import io.keelmq.proto.control.ShardSummary;
import io.keelmq.proto.control.TopicList;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.control.WatchRequest;
import io.keelmq.proto.data.ChangeScheduled;
import io.keelmq.proto.data.Claim;
import io.keelmq.proto.data.Commit;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.EpochOrigin;
import io.keelmq.proto.data.FetchCommitted;
import io.keelmq.proto.data.FindFence;
import io.keelmq.proto.data.FindKey;
import io.keelmq.proto.data.FindOffsets;
import io.keelmq.proto.data.ForgetGroup;
import io.keelmq.proto.data.ForgetTopics;
import io.keelmq.proto.data.ListScheduled;
import io.keelmq.proto.data.MeasureLag;
import io.keelmq.proto.data.Ping;
import io.keelmq.proto.data.Purge;
import io.keelmq.proto.data.ReportDamage;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.ScheduleChanged;
import io.keelmq.proto.data.Send;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.data.Unsubscribe;
import io.keelmq.proto.group.GroupList;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupServiceGrpc;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.Held;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.MemberHeartbeat;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.MemberUpdate;
import io.keelmq.proto.group.StuckQueue;
import io.keelmq.proto.transaction.TransactionAnswer;
import io.keelmq.proto.transaction.TransactionRequest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.zip.CRC32C;

/** What the recorded client says. It takes one step at a time, so that each has one right answer. */
final class Script {
    private static final byte[] NO_BODY = {};
    private static final Hello USER = Hellos.loggingInAs(Fixture.USER, Fixture.USER_SECRET);
    private static final Hello ADMIN = Hellos.loggingInAs("admin", Fixture.CLUSTER_SECRET);
    private static final long QUEUE = QueueId.of(Fixture.ORDERS_TOPIC, 3);
    private static final long EXPIRED_QUEUE = QueueId.of(Fixture.EXPIRED_TOPIC, 0);
    private static final long LEDGER = QueueId.of(Fixture.LEDGER_TOPIC, 0);
    private static final GroupName GROUP =
            GroupName.newBuilder().setName("shop.audit").build();

    private final Conversation conversation;
    private final long storedPosition;
    private int broker;
    private long lastRequestId;
    private long catalogVersion;
    private List<EpochOrigin> origins = List.of();

    /** The position is one that the stored log has, past its archive, so that every replay has it too. */
    Script(Conversation conversation, long storedPosition) {
        this.storedPosition = storedPosition;
        this.conversation = conversation;
    }

    void run() throws IOException {
        watchRoutes();
        connect(USER);
        produce();
        read();
        consumeInAGroup();
        connect(ADMIN);
        administerGroups();
        lookUpAKeyAndAFence();
        transact();
        schedule();
        administerShardsAndRetention();
        administerTopicsAndUsers();
        ask(Request.newBuilder().setPurge(Purge.getDefaultInstance()), Response::hasPurgeProgress);
    }

    private void watchRoutes() throws IOException {
        int watch = conversation.call(ClientServiceGrpc.getWatchMethod(), USER);
        conversation.receive(watch, RouteUpdate.class, RouteUpdate::hasGrants);
        conversation.send(
                watch,
                WatchRequest.newBuilder()
                        .setId(1)
                        .addTopics("orders")
                        .addPrefixes("exp")
                        .build(),
                NO_BODY);
        catalogVersion = conversation
                .receive(watch, RouteUpdate.class, update -> update.getAnsweredId() == 1)
                .getCatalog()
                .getVersion();
    }

    private void connect(Hello hello) throws IOException {
        broker = conversation.connect();
        ask(Request.newBuilder().setHello(hello), Response::hasWelcome);
        ask(Request.newBuilder().setPing(Ping.getDefaultInstance()), Script::succeeded);
    }

    private void produce() throws IOException {
        // First, since the next new send makes the broker forget producers that have been idle for a day.
        send(0, Send.Durability.SAFE, Fixture.batch(QUEUE, "numbered"), Response::hasStored);
        send(1, Send.Durability.MEMORY, Fixture.batch(QUEUE, "one"), Response::hasStored);
        send(2, Send.Durability.SAFE, Fixture.batch(QUEUE, "two"), Response::hasStored);
        send(3, Send.Durability.DISK, Fixture.batch(QUEUE, "three"), Response::hasStored);
        send(
                4,
                Send.Durability.SAFE,
                Fixture.batch(EXPIRED_QUEUE, "not allowed"),
                response -> response.getStored().getRefusalsCount() == 1);
        send(
                9,
                Send.Durability.SAFE,
                Fixture.batch(QUEUE, "too early"),
                response -> response.getProblem().getExpectedSequence() == 5);
    }

    private void send(long sequence, Send.Durability durability, byte[] batch, Predicate<Response> wanted)
            throws IOException {
        Send.Builder send = Send.newBuilder()
                .setProducerId(Fixture.LATE_PRODUCER)
                .setSequence(sequence)
                .setDurability(durability)
                .setCatalogVersion(catalogVersion);
        ask(Request.newBuilder().setSend(send), batch, wanted);
    }

    private void read() throws IOException {
        for (StartPoint.Kind kind : List.of(StartPoint.Kind.EARLIEST, StartPoint.Kind.LATEST, StartPoint.Kind.TIME)) {
            FindOffsets.Builder find = FindOffsets.newBuilder()
                    .addQueues(QUEUE)
                    .addQueues(EXPIRED_QUEUE)
                    .setStart(StartPoint.newBuilder().setKind(kind).setTimeMillis(1));
            ask(Request.newBuilder().setFindOffsets(find), Response::hasOffsets);
        }
        ask(
                Request.newBuilder()
                        .setMeasureLag(MeasureLag.newBuilder().addQueues(QUEUE).addOffsets(1)),
                Response::hasLag);
        ask(
                Request.newBuilder()
                        .setReportDamage(
                                ReportDamage.newBuilder().addQueues(QUEUE).addOffsets(0)),
                Script::succeeded);
        ask(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(1 << 20)), Script::succeeded);
        subscribe(QUEUE, 3, 0, Response::hasDelivery);
        subscribe(
                QUEUE,
                3,
                Tags.bits(Set.of("paid")),
                response -> response.getDelivery().getSkippedQueuesCount() == 1);
        ask(Request.newBuilder().setUnsubscribe(Unsubscribe.newBuilder().addQueues(QUEUE)), Script::succeeded);
        subscribe(EXPIRED_QUEUE, 0, 0, Response::hasQueuesStopped);
    }

    private void subscribe(long queue, long offset, long tagBits, Predicate<Response> push) throws IOException {
        Subscribe.Builder subscribe = Subscribe.newBuilder()
                .addQueues(queue)
                .addOffsets(offset)
                .addEpochs(0)
                .addAllOrigins(origins)
                .setReadsEveryCodec(true)
                .setMode(Subscribe.Mode.MASTER_ONLY)
                .setTagBits(tagBits)
                .setCatalogVersion(catalogVersion);
        origins = ask(Request.newBuilder().setSubscribe(subscribe), response -> response.getOriginsCount() > 0)
                .getOriginsList();
        conversation.receive(broker, Response.class, push);
    }

    private void consumeInAGroup() throws IOException {
        int member = conversation.call(GroupServiceGrpc.getParticipateMethod(), USER);
        Join.Builder join = Join.newBuilder()
                .setGroup(GROUP.getName())
                .setMemberId("first")
                .setLabel("a recording")
                .addTopics("orders")
                .setSessionTimeoutMillis(120_000);
        tell(member, MemberMessage.newBuilder().setJoin(join));
        tell(member, MemberMessage.newBuilder().setHeld(Held.newBuilder().setLast(true)));
        long groupId = conversation
                .receive(member, MemberUpdate.class, MemberUpdate::hasJoined)
                .getJoined()
                .getGroupId();
        long token = conversation
                .receive(member, MemberUpdate.class, MemberUpdate::hasAssign)
                .getAssign()
                .getRanges(0)
                .getToken();
        conversation.receive(member, MemberUpdate.class, MemberUpdate::hasSettled);

        Claim.Builder claim =
                Claim.newBuilder().setGroupId(groupId).setToken(token).addQueues(QUEUE);
        int epoch = ask(Request.newBuilder().setClaim(claim), Response::hasOffsets)
                .getOffsets()
                .getEpoch();
        Commit.Builder commit = Commit.newBuilder()
                .setGroupId(groupId)
                .addQueues(QUEUE)
                .addOffsets(2)
                .addEpochs(epoch)
                .addAllOrigins(origins)
                .addTokens(token);
        ask(Request.newBuilder().setCommit(commit), Response::hasOffsets);
        ask(
                Request.newBuilder().setCommit(commit.setTokens(0, 1)),
                response -> response.getOffsets().getFencedQueuesCount() == 1);
        fetchCommitted(groupId);

        StuckQueue.Builder stuck = StuckQueue.newBuilder()
                .setQueue(QUEUE)
                .setOffset(2)
                .setAttempts(3)
                .setError("no such account");
        tell(
                member,
                MemberMessage.newBuilder()
                        .setHeartbeat(MemberHeartbeat.newBuilder().addStuck(stuck)));
        conversation.receive(member, MemberUpdate.class, MemberUpdate::hasEcho);
        call(GroupServiceGrpc.getDescribeGroupMethod(), GROUP, GroupPage.class);
        call(GroupServiceGrpc.getFenceGroupMethod(), GROUP, Problem.class);
        tell(member, MemberMessage.newBuilder().setLeave(Done.getDefaultInstance()));
        conversation.receive(member, Done.class, _ -> true);
    }

    private void administerGroups() throws IOException {
        call(GroupServiceGrpc.getListGroupsMethod(), ListRequest.getDefaultInstance(), GroupList.class);
        GroupToken fence = call(GroupServiceGrpc.getFenceGroupMethod(), GROUP, GroupToken.class);
        Commit.Builder reset = Commit.newBuilder()
                .setGroupId(fence.getGroupId())
                .addQueues(QUEUE)
                .addOffsets(1)
                .addTokens(fence.getToken())
                .setReset(true);
        ask(Request.newBuilder().setCommit(reset), Response::hasOffsets);
        fetchCommitted(fence.getGroupId());
        ask(
                Request.newBuilder()
                        .setForgetTopics(ForgetTopics.newBuilder()
                                .setGroupId(fence.getGroupId())
                                .addTopicIds(Fixture.ORDERS_TOPIC)),
                Script::succeeded);
        fetchCommitted(fence.getGroupId());
        call(GroupServiceGrpc.getDeleteGroupMethod(), GROUP, GroupToken.class);
        ask(
                Request.newBuilder().setForgetGroup(ForgetGroup.newBuilder().setGroupId(fence.getGroupId())),
                Script::succeeded);
    }

    private void lookUpAKeyAndAFence() throws IOException {
        CRC32C key = new CRC32C();
        key.update("order-3".getBytes(UTF_8));
        FindKey.Builder find = FindKey.newBuilder()
                .setTopicId(Fixture.ORDERS_TOPIC)
                .setKeyCrc((int) key.getValue())
                .setPosition(storedPosition);
        ask(
                Request.newBuilder().setFindKey(find),
                response -> response.getKeyHits().getPosition() > 0);
        find.setMax(10);
        ask(
                Request.newBuilder().setFindKey(find),
                response -> response.getKeyHits().getOffsetsCount() == 3);
        FindFence.Builder fence = FindFence.newBuilder()
                .addQueues(QueueId.of(Fixture.ORDERS_TOPIC, 0))
                .setExpansion(1);
        ask(Request.newBuilder().setFindFence(fence), Response::hasOffsets);
    }

    /** The session is one that the stored cluster has, since a new one would get a random producer id. */
    private void transact() throws IOException {
        ask(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(1 << 20)), Script::succeeded);
        subscribe(
                LEDGER,
                Format2Data.LAST_ABORT_OFFSET,
                0,
                response -> response.getDelivery().getAbortedCount() > 0);
        ask(Request.newBuilder().setUnsubscribe(Unsubscribe.newBuilder().addQueues(LEDGER)), Script::succeeded);
        TransactionRequest.Builder list =
                TransactionRequest.newBuilder().setList(TransactionRequest.List.getDefaultInstance());
        ask(
                Request.newBuilder().setTransaction(list),
                response -> response.getTransaction().getUnfinishedCount() == 1);
        decide(
                TransactionRequest.newBuilder()
                        .setSession(Format2Data.OPEN_TRANSACTION)
                        .setResolve(TransactionRequest.Resolve.getDefaultInstance()),
                NO_BODY);

        TransactionRequest.Builder session = TransactionRequest.newBuilder().setSession(Format2Data.SESSION);
        TransactionAnswer opened = decide(session.setInit(TransactionRequest.Init.getDefaultInstance()), NO_BODY);
        session.setProducerId(opened.getProducerId()).setProducerEpoch(opened.getProducerEpoch());
        TransactionRequest.Write.Builder write =
                TransactionRequest.Write.newBuilder().setCatalogVersion(catalogVersion);
        decide(session.setSerial(1).setWrite(write.clone().setCommits(true)), Fixture.batch(LEDGER, "at once"));
        decide(
                session.setSerial(2)
                        .setBegin(TransactionRequest.Begin.newBuilder()
                                .addShards("s1")
                                .setTimeoutMillis(600_000)),
                NO_BODY);
        decide(session.setWrite(write), Fixture.batch(LEDGER, "in two phases"));
        decide(session.setCommit(TransactionRequest.Commit.getDefaultInstance()), NO_BODY);
        decide(session.setSettle(TransactionRequest.Settle.getDefaultInstance()), NO_BODY);
    }

    private TransactionAnswer decide(TransactionRequest.Builder request, byte[] body) throws IOException {
        return ask(Request.newBuilder().setTransaction(request), body, Response::hasTransaction)
                .getTransaction();
    }

    /** It leaves the stored scheduled messages alone, whose state depends on the date. */
    private void schedule() throws IOException {
        ListScheduled.Builder list = ListScheduled.newBuilder()
                .setTopicId(Fixture.PREPARED_TOPIC)
                .setPrepared(true)
                .setMax(10);
        ask(
                Request.newBuilder().setListScheduled(list),
                response -> response.getScheduledPage().getTotal() == 2);
        change("archived", ChangeScheduled.Kind.COMMIT, ScheduleChanged.Outcome.DONE);
        change("logged", ChangeScheduled.Kind.ROLL_BACK, ScheduleChanged.Outcome.DONE);

        byte[] batch = Fixture.batch(
                QueueId.of(Fixture.PREPARED_TOPIC, 0),
                new TreeMap<>(Map.of(
                        "keelmq.deliver-after", "3600000".getBytes(UTF_8),
                        "keelmq.schedule-id", "new".getBytes(UTF_8))),
                "in an hour");
        ByteBuffer.wrap(batch).putShort(Integer.BYTES, (short) Schedule.REQUEST_TYPE);
        Send.Builder send = Send.newBuilder().setProducerId(13).setCatalogVersion(catalogVersion);
        ask(Request.newBuilder().setSend(send), batch, Response::hasStored);
        change("new", ChangeScheduled.Kind.DELIVER_AFTER, ScheduleChanged.Outcome.DONE);
        change("new", ChangeScheduled.Kind.CANCEL, ScheduleChanged.Outcome.DONE);
        change("new", ChangeScheduled.Kind.DELIVER_AFTER, ScheduleChanged.Outcome.ALREADY_CANCELLED);
    }

    private void change(String id, ChangeScheduled.Kind kind, ScheduleChanged.Outcome outcome) throws IOException {
        ChangeScheduled.Builder change = ChangeScheduled.newBuilder()
                .setTopicId(Fixture.PREPARED_TOPIC)
                .setId(id)
                .setKind(kind)
                .setMillis(kind == ChangeScheduled.Kind.DELIVER_AFTER ? 7_200_000 : 0);
        ask(
                Request.newBuilder().setChangeScheduled(change),
                response -> response.getScheduleChanged().getOutcome() == outcome);
    }

    private void administerShardsAndRetention() throws IOException {
        call(ClientServiceGrpc.getListShardsMethod(), DescribeClusterRequest.getDefaultInstance(), ShardList.class);
        ShardSummary open = ShardSummary.newBuilder()
                .setName("s1")
                .setIntake(ShardSummary.Intake.OPEN)
                .build();
        call(ClientServiceGrpc.getSetIntakeMethod(), open, ShardSummary.class);
        call(ClientServiceGrpc.getRemoveShardMethod(), open, Problem.class);
        TopicSpec retention = TopicSpec.newBuilder()
                .setName("ballast")
                .setRetention(TopicRetention.newBuilder().setMaxBytes(1 << 30).setDropUnread(true))
                .build();
        call(ClientServiceGrpc.getSetRetentionMethod(), retention, Topic.class);
        call(
                ClientServiceGrpc.getSetKeyIndexMethod(),
                KeyIndexRequest.newBuilder().setTopic("ballast").build(),
                Topic.class);
    }

    private void administerTopicsAndUsers() throws IOException {
        TopicSpec.Builder returns = TopicSpec.newBuilder().setName("returns").setQueues(2);
        call(
                ClientServiceGrpc.getCreateTopicsMethod(),
                CreateTopicsRequest.newBuilder()
                        .addTopics(returns)
                        .setRequestId(1)
                        .build(),
                TopicList.class);
        call(ClientServiceGrpc.getExpandTopicMethod(), returns.setQueues(5).build(), Topic.class);
        call(
                ClientServiceGrpc.getListTopicsMethod(),
                ListRequest.newBuilder().setAfter("expired").build(),
                TopicList.class);
        call(
                ClientServiceGrpc.getDeleteTopicMethod(),
                TopicName.newBuilder().setName("returns").build(),
                Done.class);
        call(
                ClientServiceGrpc.getDescribeClusterMethod(),
                DescribeClusterRequest.getDefaultInstance(),
                ClusterView.class);
        ElectionRequest election = ElectionRequest.newBuilder()
                .setShard("s1")
                .setBroker(Fixture.BROKER)
                .setEpoch(1)
                .build();
        call(ClientServiceGrpc.getForceElectionMethod(), election, Problem.class);
        UserChange quota = UserChange.newBuilder()
                .setName("operator")
                .setQuota(Quota.newBuilder().setProduce(1_000_000))
                .build();
        call(ClientServiceGrpc.getChangeUserMethod(), quota, Done.class);
        call(ClientServiceGrpc.getListUsersMethod(), ListRequest.getDefaultInstance(), UserList.class);
    }

    private void fetchCommitted(long groupId) throws IOException {
        ask(
                Request.newBuilder()
                        .setFetchCommitted(
                                FetchCommitted.newBuilder().setGroupId(groupId).addQueues(QUEUE)),
                Response::hasOffsets);
    }

    private Response ask(Request.Builder request, Predicate<Response> wanted) throws IOException {
        return ask(request, NO_BODY, wanted);
    }

    private Response ask(Request.Builder request, byte[] body, Predicate<Response> wanted) throws IOException {
        long id = ++lastRequestId;
        conversation.send(broker, request.setId(id).build(), body);
        return conversation.receive(
                broker, Response.class, response -> response.getId() == id && wanted.test(response));
    }

    private void tell(int member, MemberMessage.Builder message) throws IOException {
        conversation.send(member, message.build(), NO_BODY);
    }

    private <T extends Message> T call(MethodDescriptor<?, ?> method, Message request, Class<T> answer)
            throws IOException {
        int line = conversation.call(method, ADMIN);
        conversation.send(line, request, NO_BODY);
        return conversation.receive(line, answer, _ -> true);
    }

    private static boolean succeeded(Response response) {
        return !response.hasProblem();
    }
}

package io.keelmq.nameserver;

import static io.keelmq.nameserver.ControlPlane.await;
import static io.keelmq.nameserver.ControlPlane.problemOf;
import static io.keelmq.nameserver.ControlPlane.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.nameserver.ScriptedMember.Grant;
import io.keelmq.nameserver.ScriptedMember.Queue;
import io.keelmq.proto.base.Problem;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.base.StartPoint;
import io.keelmq.proto.control.ListRequest;
import io.keelmq.proto.control.TopicName;
import io.keelmq.proto.group.GroupName;
import io.keelmq.proto.group.GroupPage;
import io.keelmq.proto.group.GroupSummary;
import io.keelmq.proto.group.GroupToken;
import io.keelmq.proto.group.Join;
import io.keelmq.proto.group.MemberMessage;
import io.keelmq.proto.group.QueueRange;
import io.keelmq.proto.group.Ranges;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class GroupsTest {
    private static final GroupName BILLING =
            GroupName.newBuilder().setName("billing").build();
    private static final StartPoint LATEST =
            StartPoint.newBuilder().setKind(StartPoint.Kind.LATEST).build();

    private ControlPlane plane;
    private Nameserver server;

    @BeforeEach
    void start(@TempDir Path dir) throws IOException {
        plane = new ControlPlane(dir);
        server = plane.nameserver();
        plane.broker(server, "a", "a1");
        plane.createTopic(server, "orders", 12);
    }

    @AfterEach
    void stop() throws Exception {
        plane.close();
    }

    @Test
    void aJoinMovesOnlyItsShareAndALeaveOnlyWhatWasHeld() {
        ScriptedMember one = settled(orders());
        ScriptedMember two = settled(orders());
        Map<Queue, Grant> before = one.held();

        ScriptedMember three = settled(orders());

        assertThat(List.of(one, two, three)).extracting(ScriptedMember::count).containsOnly(4);
        assertThat(before).containsAllEntriesOf(one.held());
        three.leave();
        one.awaitCount(6);
        two.awaitCount(6);
        assertThat(two.queuesRevoked()).isEqualTo(2);
        assertThat(one.held().keySet()).doesNotContainAnyElementsOf(two.held().keySet());
    }

    @Test
    void aQueueWaitsForItsReleaseButNotForEver() throws IOException {
        restart(Map.of("group.release-timeout", "1s"));
        ScriptedMember stubborn = settled(orders());
        stubborn.releases = false;
        long start = System.nanoTime();

        ScriptedMember next = settled(orders());

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(750));
        assertThat(next.held())
                .hasSize(6)
                .allSatisfy((queue, grant) -> assertThat(grant.token())
                        .isGreaterThan(stubborn.held().get(queue).token()));
    }

    @Test
    void aLostStreamKeepsItsQueuesAndASilentMemberLosesThem() {
        ScriptedMember flaky = settled(orders().setSessionTimeoutMillis(2_000));
        ScriptedMember steady = settled(orders());
        Map<Queue, Grant> before = flaky.held();
        flaky.stream.hangUp();
        assertThat(flaky.settleAt(server).held()).isEqualTo(before);

        flaky.silent = true;
        steady.awaitCount(12);
        assertThat(flaky.stream.awaitProblem().getRetriable()).isTrue();
        flaky.silent = false;

        assertThat(flaky.settleAt(server).held().values()).hasSize(6).doesNotContainAnyElementsOf(before.values());
        assertThat(flaky.held().keySet())
                .doesNotContainAnyElementsOf(steady.held().keySet());
    }

    @Test
    void aNewNameserverWaitsForEveryMemberAndDisturbsNoOwner() throws IOException {
        ScriptedMember early = settled(orders());
        ScriptedMember late = settled(orders());
        List<Map<Queue, Grant>> before = List.of(early.held(), late.held());

        restart(Map.of());
        early.connect(server);
        await().until(() -> describe().getFirst().getMembers(0).getQueues() == 6);
        assertThat(problemOf(() -> plane.groups(server).fenceGroup(BILLING)).getCode())
                .isEqualTo(ProblemCode.GROUP_ACTIVE);
        late.settleAt(server);
        await().until(() -> early.settled);

        assertThat(List.of(early.held(), late.held())).isEqualTo(before);
        assertThat(late.queuesRevoked()).isZero();
        late.leave();
        early.awaitCount(12);
        before.getLast()
                .forEach((queue, grant) ->
                        assertThat(early.held().get(queue).token()).isGreaterThan(grant.token()));
    }

    @Test
    void aMemberThatNeverReturnsAfterAFailoverLosesItsQueues() throws IOException {
        ScriptedMember survivor = settled(orders());
        settled(orders().setSessionTimeoutMillis(1_000));

        restart(Map.of());

        assertThat(survivor.settleAt(server).count()).isEqualTo(12);
    }

    @Test
    void followsNewExpandedAndDeletedTopicsAndStartsNewQueuesEarliest() {
        ScriptedMember member = settled(billing().addPrefixes("").setStart(LATEST));

        plane.createTopic(server, "dlq.billing", 1);
        plane.createTopic(server, "refunds", 3);
        plane.admin(server).expandTopic(spec("orders", 14));

        member.awaitCount(17);
        assertThat(member.held())
                .allSatisfy((queue, grant) -> assertThat(grant.start())
                        .isEqualTo(
                                queue.topicId() == 1 && queue.number() < 12
                                        ? LATEST
                                        : StartPoint.getDefaultInstance()));
        plane.admin(server).deleteTopic(TopicName.newBuilder().setName("orders").build());
        member.awaitCount(3);
    }

    @Test
    void theFirstSubscriptionFixesTheStartForGood() throws IOException {
        StartPoint noon = StartPoint.newBuilder()
                .setKind(StartPoint.Kind.TIME)
                .setTimeMillis(1_000)
                .build();
        settled(orders().setStart(noon)).leave();
        restart(Map.of());

        ScriptedMember later = settled(billing().addPrefixes("ord").setStart(LATEST));

        assertThat(later.held().values()).hasSize(12).extracting(Grant::start).containsOnly(noon);
    }

    @Test
    void anotherFilterIsRefusedUnlessItIsAChangeWhichOldMembersCannotUndo() {
        ScriptedMember old = settled(orders().addTags("paid").setChangeFilter(true));
        Problem conflict = new ScriptedMember(plane, orders().addTags("sent"))
                .connect(server)
                .awaitProblem();
        assertThat(conflict.getCode()).isEqualTo(ProblemCode.FILTER_CONFLICT);
        assertThat(conflict.getMessage()).contains("'paid'", "'sent'");

        ScriptedMember changed = settled(orders().addTags("sent").setChangeFilter(true));
        old.stream.hangUp();

        assertThat(old.settleAt(server).count()).isZero();
        assertThat(changed.count()).isEqualTo(12);
        assertThat(describe().getFirst().getGroup().getTagsList()).containsExactly("sent");
    }

    @Test
    void describesFencesAndDeletesAGroupWhoseIdIsNotUsedAgain() throws IOException {
        ScriptedMember member = settled(orders());
        long granted = member.held().values().iterator().next().token();
        assertThat(describe().getLast().getRangesList())
                .extracting(QueueRange::getMemberId)
                .containsExactly(member.join.getMemberId());
        member.leave();
        assertThat(describe().getLast().getRangesList()).singleElement().satisfies(range -> {
            assertThat(range.getCount()).isEqualTo(12);
            assertThat(range.getMemberId()).isEmpty();
        });
        assertThat(plane.groups(server)
                        .listGroups(ListRequest.getDefaultInstance())
                        .getGroupsList())
                .extracting(GroupSummary::getName)
                .containsExactly("billing");
        assertThat(plane.groups(server).fenceGroup(BILLING).getToken()).isGreaterThan(granted);

        GroupToken deleted = plane.groups(server).deleteGroup(BILLING);
        restart(Map.of());

        assertThat(member.connect(server).awaitProblem().getCode()).isEqualTo(ProblemCode.UNKNOWN_GROUP);
        assertThat(settled(orders()).join.getGroupId()).isGreaterThan(deleted.getGroupId());
    }

    @Test
    void refusesMalformedMessagesWithoutHarmToOthers() {
        ScriptedMember good = settled(orders());
        for (Join.Builder join : List.of(billing(), orders().setGroup("a b"), orders().setSessionTimeoutMillis(-1))) {
            assertThat(new ScriptedMember(plane, join)
                            .connect(server)
                            .awaitProblem()
                            .getCode())
                    .isEqualTo(ProblemCode.BAD_REQUEST);
        }
        ScriptedMember bad = settled(orders().setGroup("other"));
        bad.stream.send(MemberMessage.newBuilder()
                .setReleased(Ranges.newBuilder()
                        .addRanges(QueueRange.newBuilder()
                                .setTopicId(1)
                                .setFirstQueue(-5)
                                .setCount(9)))
                .build());

        assertThat(bad.stream.awaitProblem().getCode()).isEqualTo(ProblemCode.BAD_REQUEST);
        assertThat(good.stream.hasEnded()).isFalse();
    }

    @Test
    void membersWithDifferentSubscriptionsShareWhatTheyCan() {
        plane.createTopics(server, "audit-", 3_000);
        ScriptedMember both = settled(orders().addPrefixes("audit-"));

        ScriptedMember narrow = settled(orders());

        assertThat(narrow.count()).isEqualTo(12);
        assertThat(both.count()).isEqualTo(3_000);
    }

    private static Join.Builder billing() {
        return Join.newBuilder().setGroup("billing").setSessionTimeoutMillis(120_000);
    }

    private static Join.Builder orders() {
        return billing().addTopics("orders");
    }

    private ScriptedMember settled(Join.Builder join) {
        return new ScriptedMember(plane, join).settleAt(server);
    }

    private List<GroupPage> describe() {
        List<GroupPage> pages = new ArrayList<>();
        plane.groups(server).describeGroup(BILLING).forEachRemaining(pages::add);
        return pages;
    }

    private void restart(Map<String, String> settings) throws IOException {
        server.close();
        server = plane.nameserver(settings);
        await().until(server::isActive);
    }
}

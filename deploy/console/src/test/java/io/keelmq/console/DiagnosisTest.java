package io.keelmq.console;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.GroupInfo;
import io.keelmq.client.GroupStatus;
import io.keelmq.client.GroupStatus.Queue;
import io.keelmq.client.TopicQueue;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class DiagnosisTest {
    private static final Duration OLD = Duration.ofMinutes(5);

    /** It is given its readings, and so asks no cluster. */
    private final GroupWatch watch = new GroupWatch(null, "billing");

    private Set<TopicQueue> blocked = Set.of();

    @Test
    void aYoungLagIsNoTrouble() {
        assertThat(at(0, queue(0, "a", 10, 10))).containsExactly("It is up to date: It has handled every message.");
        assertThat(at(1, new Queue("orders", 0, "a", 10, 5_000, 1, Duration.ofSeconds(2), false, null, 0)))
                .singleElement()
                .asString()
                .startsWith("It is keeping up");
    }

    @Test
    void twoReadingsGiveThePaceAndTheTimeLeft() {
        assertThat(at(0, queue(0, "a", 0, 10_000))).singleElement().asString().startsWith("Measuring");
        assertThat(at(10, queue(0, "a", 1_000, 10_500)))
                .containsExactly(
                        "It is catching up: 50 messages arrive a second, and it handles 100. At this pace it needs about 3 min.");
    }

    @Test
    void aSlowGroupIsToldToAddMembersOnlyIfThatWouldHelp() {
        at(0, queue(0, "a", 0, 1_000), queue(1, "a", 0, 1_000));
        assertThat(at(10, queue(0, "a", 10, 1_100), queue(1, "a", 10, 1_100)))
                .singleElement()
                .asString()
                .contains("no faster", "add members");
        assertThat(at(20, queue(0, "a", 20, 1_200), queue(1, "b", 20, 1_200)))
                .singleElement()
                .asString()
                .contains("expand the topic");
    }

    @Test
    void aResetGivesNoPace() {
        at(0, queue(0, "a", 500, 1_000));
        assertThat(at(10, queue(0, "a", 0, 1_000))).singleElement().asString().startsWith("Measuring");
    }

    @Test
    void aQueueThatStandsStillIsNamedThoughNoFailureIsReported() {
        at(0, queue(0, "a", 7, 100), queue(1, "a", 50, 50));
        assertThat(at(20, queue(0, "a", 7, 120), queue(1, "a", 70, 70)))
                .singleElement()
                .asString()
                .startsWith("Queue orders/0 has not moved for 20 s");
    }

    @Test
    void aQueueOrAMemberWithMostOfTheLagIsNamed() {
        assertThat(at(0, queue(0, "a", 0, 5), queue(1, "a", 0, 90), queue(2, "b", 0, 5)))
                .first()
                .asString()
                .startsWith("Queue orders/1 has 90% of the lag");
        assertThat(at(1, queue(0, "a", 0, 45), queue(1, "a", 0, 45), queue(2, "b", 0, 10)))
                .first()
                .asString()
                .startsWith("Member host-a has 90% of the lag");
    }

    @Test
    void causesOutsideTheHandlerAreNotBlamedOnIt() {
        blocked = Set.of(new TopicQueue("orders", 0));
        at(0, queue(0, "a", 7, 100));
        assertThat(at(20, queue(0, "a", 7, 100)))
                .singleElement()
                .asString()
                .startsWith("An open transaction holds back orders/0");
        assertThat(at(21, queue(1, "a", 0, 0), queue(2, null, 0, 9)))
                .singleElement()
                .asString()
                .startsWith("No member has orders/2");
        assertThat(at(22, new Queue("orders", 3, "a", 0, 9, 1, OLD, true, null, 4)))
                .anyMatch(finding -> finding.contains("under a rate limit"))
                .anyMatch(finding -> finding.contains("holds 4 messages past their retention"));
    }

    private static Queue queue(int queue, String owner, long offset, long end) {
        return new Queue("orders", queue, owner, offset, end, 1, offset == end ? Duration.ZERO : OLD, false, null, 0);
    }

    private List<String> at(int second, Queue... queues) {
        List<GroupStatus.Member> members = Stream.of(queues)
                .map(Queue::owner)
                .filter(Objects::nonNull)
                .distinct()
                .map(id -> new GroupStatus.Member(id, "host-" + id, 1))
                .toList();
        GroupInfo group = new GroupInfo("billing", members.size(), List.of("orders"), List.of(), List.of());
        GroupStatus status = new GroupStatus(group, members, List.of(queues), List.of(), 0, 0);
        return Diagnosis.of(watch.record(status, blocked, Instant.ofEpochSecond(second))).stream()
                .map(finding -> finding.title() + ": " + finding.detail())
                .toList();
    }
}

package io.keelmq.proto.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.netty.channel.Channel;
import io.netty.channel.embedded.EmbeddedChannel;
import org.junit.jupiter.api.Test;

class ConnectionLimitTest {
    private final ConnectionLimit limit = new ConnectionLimit(1, 2);

    @Test
    void theOldestStrangerMakesWayAndNeverAMember() {
        Channel member = enter();
        limit.admit(member);
        Channel oldest = enter();
        Channel older = enter();
        Channel newest = enter();

        assertThat(oldest.isOpen()).isFalse();
        assertThat(new Channel[] {member, older, newest}).allMatch(Channel::isOpen);
    }

    @Test
    void aFullPortRefusesUntilAMemberLeaves() {
        Channel member = enter();
        limit.admit(member);
        limit.admit(member);
        Channel next = enter();

        assertThatExceptionOfType(ProblemException.class)
                .isThrownBy(() -> limit.admit(next))
                .withMessageContaining("limit of 1 connections")
                .matches(refusal -> refusal.problem().getRetriable());
        member.close().syncUninterruptibly();
        limit.admit(next);
        assertThat(limit.isStranger(next)).isFalse();
    }

    private Channel enter() {
        Channel channel = new EmbeddedChannel();
        limit.enter(channel);
        return channel;
    }
}

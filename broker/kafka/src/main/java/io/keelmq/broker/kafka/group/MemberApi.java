package io.keelmq.broker.kafka.group;

import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.Names;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** The requests by which members join, stay in and leave a group. */
public final class MemberApi {
    /** Kafka's own defaults. */
    private static final int MIN_SESSION_MILLIS = 6_000;

    private static final int MAX_SESSION_MILLIS = 1_800_000;

    private static final int MAX_TEXT_LENGTH = 255;
    private static final int MAX_PROTOCOLS = 64;

    private final Coordinator coordinator;

    public MemberApi(Coordinator coordinator) {
        this.coordinator = coordinator;
    }

    public CompletableFuture<JoinGroupResponseData> join(Call call, JoinGroupRequestData request) {
        requireConsume(call, request.groupId());
        Stream<String> texts = Stream.concat(
                Stream.of(request.protocolType(), request.groupInstanceId()),
                request.protocols().stream().map(JoinGroupRequestData.JoinGroupRequestProtocol::name));
        if (request.protocols().size() > MAX_PROTOCOLS
                || "".equals(request.groupInstanceId())
                || texts.anyMatch(text -> text != null && text.length() > MAX_TEXT_LENGTH)) {
            throw Errors.INVALID_REQUEST.exception();
        }
        List<String> topics = request.protocols().stream()
                .limit(1)
                .flatMap(protocol ->
                        ConsumerProtocol.subscribedTopics(request.protocolType(), protocol.metadata()).stream())
                .filter(topic -> Names.isTopic(topic) && call.permissions().allowsTopic(Action.CONSUME, topic))
                .limit(Limits.PAGE_SIZE)
                .toList();
        String host = "/"
                + ((InetSocketAddress) call.client().channel().remoteAddress())
                        .getAddress()
                        .getHostAddress();
        Member.Joiner joiner = new Member.Joiner(
                call.version(),
                call.clientId().substring(0, Math.min(call.clientId().length(), MAX_TEXT_LENGTH)),
                host,
                topics);
        return coordinator
                .with(request.groupId(), group -> {
                    if (request.sessionTimeoutMs() < MIN_SESSION_MILLIS
                            || request.sessionTimeoutMs() > MAX_SESSION_MILLIS) {
                        throw Errors.INVALID_SESSION_TIMEOUT.exception();
                    }
                    if (!request.memberId().isEmpty()) {
                        return known(group).join(request, joiner);
                    }
                    return coordinator.claimed(
                            request.groupId(), call.authorizer().user(), held -> held.membership.join(request, joiner));
                })
                .exceptionally(failure -> new JoinGroupResponseData()
                        .setErrorCode(errorOf(failure))
                        .setMemberId(request.memberId()))
                .thenApply(response ->
                        response.errorCode() != 0 && call.version() >= 7 ? response.setProtocolName(null) : response);
    }

    public CompletableFuture<SyncGroupResponseData> sync(Call call, SyncGroupRequestData request) {
        requireConsume(call, request.groupId());
        return coordinator
                .with(request.groupId(), group -> known(group).sync(request))
                .exceptionally(failure -> new SyncGroupResponseData().setErrorCode(errorOf(failure)));
    }

    public CompletableFuture<HeartbeatResponseData> heartbeat(Call call, HeartbeatRequestData request) {
        requireConsume(call, request.groupId());
        return coordinator
                .with(
                        request.groupId(),
                        group -> CompletableFuture.completedFuture(
                                known(group).heartbeat(request).code()))
                .exceptionally(MemberApi::errorOf)
                .thenApply(new HeartbeatResponseData()::setErrorCode);
    }

    public CompletableFuture<LeaveGroupResponseData> leave(Call call, LeaveGroupRequestData request) {
        requireConsume(call, request.groupId());
        if (request.members().size() > Limits.PAGE_SIZE) {
            throw Errors.INVALID_REQUEST.exception();
        }
        return coordinator
                .with(request.groupId(), group -> {
                    LeaveGroupResponseData response = new LeaveGroupResponseData();
                    if (call.version() < 3) {
                        response.setErrorCode(
                                known(group).leave(request.memberId(), null).code());
                    }
                    request.members()
                            .forEach(member -> response.members()
                                    .add(new LeaveGroupResponseData.MemberResponse()
                                            .setMemberId(member.memberId())
                                            .setGroupInstanceId(member.groupInstanceId())
                                            .setErrorCode(known(group)
                                                    .leave(member.memberId(), member.groupInstanceId())
                                                    .code())));
                    return CompletableFuture.completedFuture(response);
                })
                .exceptionally(failure -> new LeaveGroupResponseData().setErrorCode(errorOf(failure)));
    }

    static void requireConsume(Call call, String group) {
        if (!call.permissions().allowsGroup(Action.CONSUME, group)) {
            throw Errors.GROUP_AUTHORIZATION_FAILED.exception();
        }
    }

    private static Membership known(@Nullable HeldGroup group) {
        if (group == null) {
            throw Errors.UNKNOWN_MEMBER_ID.exception();
        }
        return group.membership;
    }

    private static short errorOf(Throwable failure) {
        return Failures.ofGroup(failure, Errors.INCONSISTENT_GROUP_PROTOCOL)
                .error()
                .code();
    }
}

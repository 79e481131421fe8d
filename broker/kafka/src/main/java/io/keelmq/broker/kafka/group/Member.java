package io.keelmq.broker.kafka.group;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** One member of a group. */
final class Member {
    /** What a member costs beside its metadata and its assignment. */
    private static final int OWN_BYTES = 512;

    /** Who asks to join. The topics are those that it subscribes to and may read. */
    record Joiner(short version, String clientId, String host, List<String> topics) {}

    final @Nullable String instanceId;
    String id;
    String clientId = "";
    String host = "";
    int sessionMillis;
    int rebalanceMillis;

    /** Each with the member's metadata, in the order of its preference. */
    SequencedMap<String, byte[]> protocols = new LinkedHashMap<>();

    /** Those that it subscribes to and may read. */
    List<String> topics = List.of();

    byte[] assignment = {};
    long lastHeardMillis;

    @Nullable
    CompletableFuture<JoinGroupResponseData> joining;

    @Nullable
    CompletableFuture<SyncGroupResponseData> syncing;

    Member(String id, @Nullable String instanceId) {
        this.id = id;
        this.instanceId = instanceId;
    }

    static SequencedMap<String, byte[]> protocolsOf(JoinGroupRequestData request) {
        SequencedMap<String, byte[]> protocols = new LinkedHashMap<>();
        request.protocols().forEach(protocol -> protocols.putIfAbsent(protocol.name(), protocol.metadata()));
        return protocols;
    }

    static long bytesOf(Map<String, byte[]> protocols) {
        return OWN_BYTES
                + protocols.entrySet().stream()
                        .mapToLong(protocol -> OWN_BYTES + protocol.getKey().length() + protocol.getValue().length)
                        .sum();
    }

    void update(JoinGroupRequestData request, Joiner joiner, SequencedMap<String, byte[]> offered) {
        protocols = offered;
        clientId = joiner.clientId();
        host = joiner.host();
        topics = joiner.topics();
        sessionMillis = request.sessionTimeoutMs();
        rebalanceMillis = request.rebalanceTimeoutMs() < 0 ? sessionMillis : request.rebalanceTimeoutMs();
    }

    long bytes() {
        return bytesOf(protocols) + assignment.length;
    }

    boolean hasProtocols(SequencedMap<String, byte[]> others) {
        return List.copyOf(protocols.keySet()).equals(List.copyOf(others.keySet()))
                && protocols.entrySet().stream()
                        .allMatch(protocol -> Arrays.equals(protocol.getValue(), others.get(protocol.getKey())));
    }

    byte[] metadata(String protocol) {
        return protocols.getOrDefault(protocol, new byte[0]);
    }

    /** Answers whatever it waits for with an error. */
    void refuse(Errors error) {
        if (joining != null) {
            joining.complete(
                    new JoinGroupResponseData().setErrorCode(error.code()).setMemberId(id));
            joining = null;
        }
        if (syncing != null) {
            syncing.complete(new SyncGroupResponseData().setErrorCode(error.code()));
            syncing = null;
        }
    }
}

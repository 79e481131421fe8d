package io.keelmq.broker.kafka.group;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/** A group's members by id, in the order in which they joined. */
final class Members {
    private final SequencedMap<String, Member> byId = new LinkedHashMap<>();

    void add(Member member) {
        byId.put(member.id, member);
    }

    void remove(Member member) {
        byId.remove(member.id);
    }

    @Nullable
    Member find(String id) {
        return byId.get(id);
    }

    @Nullable
    Member withInstance(@Nullable String instanceId) {
        return instanceId == null
                ? null
                : stream()
                        .filter(member -> instanceId.equals(member.instanceId))
                        .findFirst()
                        .orElse(null);
    }

    Stream<Member> stream() {
        return byId.values().stream();
    }

    void forEach(Consumer<Member> action) {
        byId.values().forEach(action);
    }

    int size() {
        return byId.size();
    }

    boolean isEmpty() {
        return byId.isEmpty();
    }

    /** Refuses an id that is no member's. A static member whose instance has joined again under another id is fenced. */
    Errors check(String memberId, @Nullable String instanceId) {
        Member member = byId.get(memberId);
        if (member != null && (instanceId == null || instanceId.equals(member.instanceId))) {
            return Errors.NONE;
        }
        return withInstance(instanceId) != null ? Errors.FENCED_INSTANCE_ID : Errors.UNKNOWN_MEMBER_ID;
    }

    /** Whether one of these protocols is offered by every member but the excepted one. */
    boolean shareAnyOf(Set<String> protocols, @Nullable Member except) {
        return protocols.stream().anyMatch(name -> allOffer(name, except));
    }

    /** Of the protocols that every member offers, the one that most members prefer; empty if there is none. */
    String chooseProtocol() {
        Set<String> shared = stream()
                .limit(1)
                .flatMap(member -> member.protocols.keySet().stream())
                .filter(name -> allOffer(name, null))
                .collect(Collectors.toSet());
        Map<String, Integer> votes = new LinkedHashMap<>();
        forEach(member -> member.protocols.keySet().stream()
                .filter(shared::contains)
                .findFirst()
                .ifPresent(name -> votes.merge(name, 1, Integer::sum)));
        return votes.entrySet().stream()
                .max(Map.Entry.comparingByValue())
                .map(Map.Entry::getKey)
                .orElse("");
    }

    private boolean allOffer(String protocol, @Nullable Member except) {
        return stream().allMatch(member -> member.equals(except) || member.protocols.containsKey(protocol));
    }
}

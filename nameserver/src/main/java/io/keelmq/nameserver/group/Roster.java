package io.keelmq.nameserver.group;

import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A group's members, by id and by slot. */
final class Roster {
    private final Map<String, Member> byId = new LinkedHashMap<>();
    private final Map<Integer, Member> bySlot = new HashMap<>();
    private final BitSet slots = new BitSet();

    Member add(String id, int sessionTimeoutMillis, long nowMillis) {
        Member member = new Member(id, slots.nextClearBit(0), sessionTimeoutMillis, nowMillis);
        slots.set(member.slot);
        byId.put(id, member);
        bySlot.put(member.slot, member);
        return member;
    }

    void remove(Member member) {
        slots.clear(member.slot);
        byId.remove(member.id);
        bySlot.remove(member.slot);
    }

    @Nullable
    Member find(String id) {
        return byId.get(id);
    }

    Member at(int slot) {
        return Objects.requireNonNull(bySlot.get(slot));
    }

    /** One more than the highest slot in use. */
    int slotCount() {
        return slots.length();
    }

    Collection<Member> all() {
        return byId.values();
    }
}

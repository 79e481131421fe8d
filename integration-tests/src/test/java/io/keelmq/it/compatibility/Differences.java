package io.keelmq.it.compatibility;

import com.google.protobuf.Descriptors;
import com.google.protobuf.Message;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** How today's answer departs from a recorded one. It may say more, but not less, and nothing else. */
final class Differences {
    /** These must still be there, but depend on the machine, the time or the wording. */
    private static final Set<String> VARYING = Set.of(
            "Problem.message",
            "QueuesStopped.message",
            "BrokerRoute.address",
            "ClusterView.active_nameserver",
            "Grants.ticket",
            "QueueRange.token",
            "GroupToken.token",
            "Joined.heartbeat_millis",
            "KeyHits.position",
            "ScheduleChanged.ended_millis",
            "PurgeProgress.position",
            "Lag.bytes",
            "Lag.millis",
            "Lag.hot_window_bytes");

    /** These tell how far work in the background has come, such as the heartbeats, so they may be absent. */
    private static final Set<String> IGNORED = Set.of(
            "BrokerRoute.log_start", "BrokerRoute.log_end", "BrokerRoute.commit_position", "TransactionAnswer.busy");

    private final List<String> found = new ArrayList<>();

    private Differences() {}

    static List<String> between(Message recorded, Message today) {
        Differences differences = new Differences();
        differences.compareMessages(recorded, today);
        return differences.found;
    }

    private void compareMessages(Message recorded, Message today) {
        String type = recorded.getDescriptorForType().getName();
        recorded.getUnknownFields().asMap().keySet().forEach(number -> found.add(type + " has lost field " + number));
        for (Descriptors.OneofDescriptor kind : recorded.getDescriptorForType().getRealOneofs()) {
            if (!Objects.equals(recorded.getOneofFieldDescriptor(kind), today.getOneofFieldDescriptor(kind))) {
                found.add(type + " was of kind " + recorded.getOneofFieldDescriptor(kind));
            }
        }
        Map<Descriptors.FieldDescriptor, Object> todaysFields = today.getAllFields();
        recorded.getAllFields().forEach((field, value) -> {
            String name = type + "." + field.getName();
            if (IGNORED.contains(name)) {
                return;
            }
            if (!todaysFields.containsKey(field)) {
                found.add(name + " is missing");
            } else if (!VARYING.contains(name)) {
                compareValues(name, value, todaysFields.get(field));
            }
        });
    }

    private void compareValues(String name, Object recorded, Object today) {
        if (recorded instanceof Message message) {
            compareMessages(message, (Message) today);
        } else if (recorded instanceof List<?> then && today instanceof List<?> now && then.size() == now.size()) {
            for (int i = 0; i < then.size(); i++) {
                compareValues(name, then.get(i), now.get(i));
            }
        } else if (!recorded.equals(today)) {
            found.add(name + " was " + recorded);
        }
    }
}

package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.core.lookup.KeyLookup;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.FindKey;
import io.keelmq.proto.data.KeyHits;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.wire.Limits;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Translates lookups by key. */
final class KeyRequests {
    private KeyRequests() {}

    static void find(KeyLookup keys, ClientSession session, Authorizer user, Request request) {
        FindKey find = request.getFindKey();
        user.requireTopics(Action.CONSUME, List.of(QueueId.of(find.getTopicId(), 0)));
        KeyHits.Builder answer = KeyHits.newBuilder();
        if (find.getMax() == 0) {
            session.respond(request, Response.newBuilder().setKeyHits(answer.setPosition(keys.committedOnMaster())));
            return;
        }
        Wire.require(
                find.getMax() > 0 && find.getMax() <= Limits.PAGE_SIZE && find.getPosition() >= 0,
                "a lookup by key needs a position, and takes at most " + Limits.PAGE_SIZE + " hits at a time");
        List<Long> offsets = Wire.offsetsOf(find.getQueuesList(), find.getOffsetsList());
        Map<Long, Long> starts = new HashMap<>();
        for (int i = 0; i < offsets.size(); i++) {
            starts.put(find.getQueues(i), offsets.get(i));
        }
        KeyLookup.Request lookup = new KeyLookup.Request(
                find.getTopicId(),
                find.getKeyCrc(),
                find.getFromMillis(),
                find.hasToMillis() ? find.getToMillis() : Long.MAX_VALUE,
                find.getPosition(),
                starts,
                find.getMax());
        session.answerLookup(request, find.getQueuesList(), () -> keys.find(lookup), hits -> {
            hits.forEach(hit -> answer.addQueues(hit.queue()).addOffsets(hit.offset()));
            return Response.newBuilder().setKeyHits(answer);
        });
    }
}

package io.keelmq.broker.protocol.keel;

import com.google.protobuf.ByteString;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.schedule.ScheduleRequests;
import io.keelmq.broker.core.timer.Change;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.BatchReader;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.Schedule;
import io.keelmq.proto.data.ChangeScheduled;
import io.keelmq.proto.data.ListScheduled;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.data.ScheduleChanged;
import io.keelmq.proto.data.ScheduledPage;
import io.keelmq.proto.wire.ProblemException;
import java.util.concurrent.CompletableFuture;

/** Authorizes and translates the requests about scheduled and prepared messages. */
final class ScheduleCalls {
    private static final int SHOWN_BYTES = 1024;

    /** What a listing counts for in its connection's budget until it is answered. */
    private static final int PAGE_BYTES = 1 << 20;

    private ScheduleCalls() {}

    static void list(BrokerCore core, ClientSession session, Authorizer user, Request request) {
        ListScheduled list = request.getListScheduled();
        String topic = nameOf(core, list.getTopicId());
        user.permissions().requireSightOfTopic(topic);
        Wire.require(list.getMax() >= 0 && list.getMinAgeMillis() >= 0, "a listing's maximum or age is out of range");
        boolean showsContent = user.permissions().allowsTopic(Action.CONSUME, topic);
        CompletableFuture<ScheduleRequests.Page> page = core.scheduler.requests.list(new ScheduleRequests.Query(
                list.getTopicId(),
                list.getPrepared(),
                list.getFromMillis(),
                list.getFromPosition(),
                list.getMinAgeMillis(),
                list.getMax()));
        session.answerWrite(request, PAGE_BYTES, page, found -> page(found, showsContent));
    }

    static void change(BrokerCore core, ClientSession session, Authorizer user, Request request) {
        ChangeScheduled change = request.getChangeScheduled();
        String topic = nameOf(core, change.getTopicId());
        if (!user.permissions().allowsTopic(Action.ADMINISTER, topic)) {
            user.permissions().requireTopic(Action.PRODUCE, topic);
        }
        session.answerWrite(
                request,
                0,
                core.scheduler.requests.change(changeOf(change, core.clock.nowMillis())),
                answer -> Response.newBuilder()
                        .setScheduleChanged(ScheduleChanged.newBuilder()
                                .setOutcome(ScheduleChanged.Outcome.valueOf(
                                        answer.outcome().name()))
                                .setEndedMillis(answer.endedMillis())));
    }

    private static Change changeOf(ChangeScheduled change, long now) {
        try {
            int topicId = change.getTopicId();
            String id = Schedule.id(change.getIdBytes().toByteArray());
            return switch (change.getKind()) {
                case DELIVER_AT ->
                    new Change(Change.Kind.RESCHEDULE, topicId, id, Schedule.dueAt(change.getMillis(), now));
                case DELIVER_AFTER ->
                    new Change(Change.Kind.RESCHEDULE, topicId, id, Schedule.dueAfter(change.getMillis(), now));
                case CANCEL, COMMIT, ROLL_BACK ->
                    new Change(Change.Kind.valueOf(change.getKind().name()), topicId, id, 0);
                case UNRECOGNIZED ->
                    throw Wire.badRequest("this broker does not know change " + change.getKindValue() + "; upgrade it");
            };
        } catch (IllegalArgumentException e) {
            throw Wire.badRequest(String.valueOf(e.getMessage()));
        }
    }

    private static String nameOf(BrokerCore core, int topicId) {
        if (core.catalog.view().name(topicId) instanceof String name) {
            return name;
        }
        throw core.catalog.view().isDeleted(topicId)
                ? ProblemException.permanent(ProblemCode.UNKNOWN_TOPIC, "the topic was deleted")
                : ProblemException.retriable(ProblemCode.CATALOG_BEHIND, "this broker has not heard of the topic yet");
    }

    private static Response.Builder page(ScheduleRequests.Page found, boolean showsContent) {
        ScheduledPage.Builder page =
                ScheduledPage.newBuilder().setMore(found.more()).setTotal(found.total());
        BatchReader message = new BatchReader();
        for (ScheduleRequests.Listed listed : found.messages()) {
            message.open(listed.message().batch(), 0);
            message.next();
            byte[] body = message.body();
            ScheduledPage.Item.Builder item = page.addItemsBuilder()
                    .setId(listed.message().schedule().id())
                    .setMillis(listed.message().schedule().millis())
                    .setPosition(listed.position())
                    .setQueue(QueueId.queue(BatchRecord.queueId(listed.message().batch(), 0)))
                    .setBodyBytes(body.length);
            if (showsContent) {
                item.setBody(startOf(body));
                if (message.key() instanceof byte[] key) {
                    item.setKey(startOf(key));
                }
                if (message.tag() instanceof String tag) {
                    item.setTag(tag.substring(0, Math.min(tag.length(), SHOWN_BYTES)));
                }
            }
        }
        return Response.newBuilder().setScheduledPage(page);
    }

    private static ByteString startOf(byte[] bytes) {
        return ByteString.copyFrom(bytes, 0, Math.min(bytes.length, SHOWN_BYTES));
    }
}

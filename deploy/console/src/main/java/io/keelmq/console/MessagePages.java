package io.keelmq.console;

import io.javalin.http.HttpStatus;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.QueueOffsets;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicInfo;
import io.keelmq.client.TopicQueue;
import io.keelmq.console.Routes.Done;
import io.keelmq.proto.config.Durations;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Browsing, tailing and sending a topic's messages. */
final class MessagePages {
    /** Of a wider topic only so many queues are looked at, unless one is named. */
    private static final int QUEUES_CONSIDERED = 1_000;

    /**
     * One page of messages.
     *
     * @param next the next page's URL, or empty
     * @param version changes whenever a tail has something new to show
     */
    record Browse(TopicInfo topic, List<Excerpt> messages, String coverage, String next, long version) {}

    private MessagePages() {}

    static void addTo(Routes routes) {
        routes.page("/topic", MessagePages::browse);
        routes.page(
                "/topic/message",
                visit -> visit.show("message", Scan.inTurn(() -> Excerpt.of(message(visit), Excerpt.ON_ITS_OWN))));
        routes.page(
                "/topic/message/body",
                visit -> visit.http
                        .result(Scan.inTurn(() -> message(visit).body()))
                        .contentType("application/octet-stream")
                        .header(
                                "Content-Disposition",
                                "attachment; filename=message-" + visit.number("offset") + ".bin"));
        routes.change("/topic/send", MessagePages::askToSend, MessagePages::send);
    }

    private static void browse(Visit visit) {
        TopicInfo topic = TopicPages.topic(visit);
        int first = visit.integer("queue", 0);
        if (first >= topic.queues()) {
            throw new IllegalArgumentException(
                    "topic '" + topic.name() + "' has no queue " + first + "; its last is " + (topic.queues() - 1));
        }
        int considered = visit.has("queue") ? 1 : Math.min(topic.queues(), QUEUES_CONSIDERED);
        List<QueueOffsets> known = visit.admin().offsets(topic.name(), first, considered);
        long version = known.stream().mapToLong(QueueOffsets::end).sum() + known.size();
        if (visit.isRefresh() && visit.text("seen").equals(Long.toString(version))) {
            visit.http.status(HttpStatus.NO_CONTENT);
            return;
        }
        List<QueueOffsets> filled =
                known.stream().filter(queue -> queue.end() > queue.earliest()).toList();
        List<QueueOffsets> chosen = filled.stream().limit(Scan.MAX_QUEUES).toList();
        boolean backwards = !Set.of("oldest", "offset", "time").contains(visit.text("from"));
        Scan.Result found = new Scan(
                        topic.name(), ranges(visit, topic, chosen, backwards), backwards, visit.raw("filter"))
                .run(visit.session().client);

        String coverage = found.coverage();
        if (known.size() < considered) {
            coverage +=
                    " " + Text.count(considered - known.size(), "queue") + " could not be read, for want of a master.";
        }
        if (!visit.has("queue") && (chosen.size() < filled.size() || considered < topic.queues())) {
            int last = chosen.size() < filled.size() ? chosen.getLast().queue() : considered - 1;
            coverage += " Queues past " + last + " were not looked at; name one to read it.";
        }
        String cursor = found.next().entrySet().stream()
                .map(queue -> queue.getKey() + "-" + queue.getValue())
                .collect(Collectors.joining("."));
        visit.show(
                "messages",
                new Browse(
                        topic,
                        found.messages(),
                        coverage,
                        cursor.isEmpty() ? "" : visit.with("at", cursor, "seen", ""),
                        version));
    }

    private static List<Scan.Range> ranges(Visit visit, TopicInfo topic, List<QueueOffsets> queues, boolean backwards) {
        // Brokers read only forwards, so to go backwards is to read the stretch before a place.
        long stretch = visit.raw("filter").isEmpty() ? Scan.PAGE : Scan.MAX_MESSAGES / 10 / Math.max(1, queues.size());
        Map<Integer, Long> places = places(visit, topic, queues);
        List<Scan.Range> ranges = new ArrayList<>();
        for (QueueOffsets queue : queues) {
            if (places.get(queue.queue()) instanceof Long place) {
                long at = Math.clamp(place, queue.earliest(), queue.end());
                ranges.add(
                        backwards
                                ? new Scan.Range(queue, Math.max(queue.earliest(), at - stretch), at)
                                : new Scan.Range(queue, at, queue.end()));
            }
        }
        return ranges;
    }

    /** Where this page begins in each queue that has more to show. */
    private static Map<Integer, Long> places(Visit visit, TopicInfo topic, List<QueueOffsets> queues) {
        Map<Integer, Long> places = new HashMap<>();
        if (visit.has("at")) {
            Pattern.compile("(\\d{1,9})-(\\d{1,18})")
                    .matcher(visit.text("at"))
                    .results()
                    .forEach(pair -> places.put(Integer.valueOf(pair.group(1)), Long.valueOf(pair.group(2))));
        } else if (visit.text("from").equals("time")) {
            Reader.Builder builder = visit.session().client.reader().startFrom(Start.at(visit.time("time")));
            queues.forEach(queue -> builder.assign(new TopicQueue(topic.name(), queue.queue())));
            if (!queues.isEmpty()) {
                // It ends where it starts, so it reads nothing.
                try (Reader reader = builder.until(Start.at(visit.time("time"))).build()) {
                    reader.positions().forEach((queue, offset) -> places.put(queue.queue(), offset));
                }
            }
        } else {
            long offset = switch (visit.text("from")) {
                case "offset" -> visit.number("offset");
                case "oldest" -> 0;
                default -> Long.MAX_VALUE;
            };
            queues.forEach(queue -> places.put(queue.queue(), offset));
        }
        return places;
    }

    private static ReceivedMessage message(Visit visit) {
        return visit.admin()
                .getMessage(visit.required("topic"), visit.integer("queue"), visit.number("offset"))
                .orElseThrow(
                        () -> new IllegalArgumentException(
                                "there is no message at that offset: it has expired, was compacted away, or is not yet written"));
    }

    private static Form askToSend(Visit visit) {
        String topic = TopicPages.topic(visit).name();
        return new Form("Send a message to " + topic, "Send", Links.topic(topic))
                .says("Every group that reads the topic will handle it.")
                .field("text", "key", "Key", "", "Messages with the same key keep their order.")
                .field("textarea", "body", "Body", "", "")
                .choice(
                        "encoding",
                        "The body is",
                        List.of("text", "hex", "base64", "absent"),
                        "In a compacted topic, a message without a body deletes its key.")
                .field("textarea", "headers", "Headers", "", "One on each line, as name: value.")
                .field("text", "tag", "Tag", "", "")
                .field("number", "queue", "Queue", "", "Empty to go by the key.")
                .field("text", "delay", "Deliver after", "", "Such as 30s or 2h. Empty for at once.")
                .field("text", "schedule-id", "Schedule id", "", "To cancel a delayed message by.");
    }

    private static Done send(Visit visit) {
        Message message = compose(visit);
        try (Producer producer = visit.session()
                .client
                .producer()
                .sendTimeout(Duration.ofSeconds(10))
                .build()) {
            Receipt receipt = producer.send(message).join();
            if (message.isDeferred()) {
                return new Done(
                        "Scheduled a message for " + receipt.topic() + "/" + receipt.queue() + ".",
                        Links.to("/topic/scheduled", "topic", receipt.topic()));
            }
            return new Done(
                    "Sent a message to " + receipt.topic() + "/" + receipt.queue() + ", at offset " + receipt.offset()
                            + ".",
                    Links.topic(receipt.topic()));
        } catch (CompletionException e) {
            throw e.getCause() instanceof KeelException cause ? cause : e;
        }
    }

    private static Message compose(Visit visit) {
        Message.Builder message = Message.to(visit.required("topic"));
        if (!visit.raw("key").isEmpty()) {
            message.key(visit.raw("key"));
        }
        if (visit.has("tag")) {
            message.tag(visit.text("tag"));
        }
        if (visit.has("queue")) {
            message.queue(visit.integer("queue"));
        }
        if (visit.has("delay")) {
            message.deliverAfter(Durations.parse(visit.text("delay")));
        }
        if (visit.has("schedule-id")) {
            message.scheduleId(visit.text("schedule-id"));
        }
        for (String header :
                visit.raw("headers").lines().filter(line -> !line.isBlank()).toList()) {
            int colon = header.indexOf(':');
            if (colon < 1) {
                throw new IllegalArgumentException(
                        "the header '" + Text.line(header, 40) + "' has no name; write name: value");
            }
            message.header(
                    header.substring(0, colon).strip(),
                    header.substring(colon + 1).strip());
        }
        // A browser sends each line break of a text area as CR LF.
        String body = visit.raw("body").replace("\r\n", "\n");
        switch (visit.text("encoding")) {
            case "hex" -> message.body(HexFormat.of().parseHex(body.replaceAll("\\s", "")));
            case "base64" -> message.body(Base64.getDecoder().decode(body.replaceAll("\\s", "")));
            case "absent" -> {}
            default -> message.body(body);
        }
        return message.build();
    }
}

package io.keelmq.client.internal.admin;

import static java.util.Objects.requireNonNull;

import io.keelmq.client.DeadLetter;
import io.keelmq.client.Message;
import io.keelmq.client.MessageTooLargeException;
import io.keelmq.client.Producer;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.TopicQueue;
import io.keelmq.client.UnknownTopicException;
import io.keelmq.client.internal.cluster.Cluster;
import io.keelmq.client.internal.cluster.Deadline;
import io.keelmq.client.internal.cluster.Failures;
import io.keelmq.client.internal.cluster.MasterConnections;
import io.keelmq.client.internal.produce.BatchingProducer;
import io.keelmq.client.internal.produce.ProducerConfig;
import io.keelmq.client.internal.read.Copies;
import io.keelmq.client.internal.read.RedrivenMessage;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.group.GroupQueue;
import io.keelmq.proto.group.GroupServiceGrpc;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The copies of redriven letters, which wait in a {@link RedriveTopic} until their group has handled them. */
final class RedriveTopics {
    private static final Logger LOG = LoggerFactory.getLogger(RedriveTopics.class);

    private final Cluster cluster;
    private final StoredMessages messages;

    RedriveTopics(Cluster cluster, StoredMessages messages) {
        this.cluster = cluster;
        this.messages = messages;
    }

    Producer newProducer() {
        return BatchingProducer.open(cluster, ProducerConfig.forDeadLetters(cluster.requestTimeout()));
    }

    /** Sends the letters' copies, and returns the letters for which that could be done. */
    List<DeadLetter> send(Producer producer, String group, List<DeadLetter> letters) {
        Map<String, Optional<Topic>> topics = new HashMap<>();
        letters.forEach(letter -> topics.computeIfAbsent(letter.topic(), origin -> open(group, origin)));
        cluster.watchAndWait(
                topics.values().stream()
                        .flatMap(Optional::stream)
                        .map(Topic::getName)
                        .toList(),
                List.of());
        Map<DeadLetter, CompletableFuture<Receipt>> sends = new LinkedHashMap<>();
        for (DeadLetter letter : letters) {
            Topic topic = requireNonNull(topics.get(letter.topic())).orElse(null);
            if (letter.message().headers().containsKey(DeadLetter.OMITTED_HEADER)) {
                keep(letter, "it holds only its origin");
            } else if (topic == null || letter.queue() >= topic.getQueues()) {
                keep(letter, "queue " + letter.queue() + " of topic " + letter.topic() + " no longer exists");
            } else {
                sends.put(
                        letter,
                        producer.send(copy(
                                letter.message(), new TopicQueue(topic.getName(), letter.queue()), letter.offset())));
            }
        }
        List<DeadLetter> sent = new ArrayList<>();
        sends.forEach((letter, send) -> {
            try {
                await(send);
                sent.add(letter);
            } catch (MessageTooLargeException refusal) {
                keep(letter, String.valueOf(refusal.getMessage()));
            }
        });
        return sent;
    }

    /**
     * Drops the waiting copies whose originals a reset will deliver again. The others are copied to the queue's end, so
     * that the group's offset can pass them all.
     */
    void dropCopiesFrom(
            MasterConnections masters, long groupId, QueuePage.Queue redrives, long waitingFrom, long originOffset) {
        TopicQueue queue = new TopicQueue(redrives.topic().name(), redrives.queue());
        AtomicLong passed = new AtomicLong(waitingFrom);
        try (Producer producer = newProducer()) {
            messages.scan(queue, waitingFrom, page -> {
                page.stream()
                        .filter(copy -> RedrivenMessage.originOffset(copy) < originOffset)
                        .map(copy -> producer.send(copy(copy, queue, RedrivenMessage.originOffset(copy))))
                        .toList()
                        .forEach(RedriveTopics::await);
                passed.set(page.get(page.size() - 1).offset() + 1);
                return true;
            });
        }
        QueuePage.of(redrives.topic(), redrives.queue()).skipTo(masters, groupId, passed.get());
    }

    private Optional<Topic> open(String group, String origin) {
        GroupQueue request =
                GroupQueue.newBuilder().setGroup(group).setTopic(origin).build();
        try {
            return Optional.of(cluster.nameservers()
                    .call(
                            "redrive to topic '" + origin + "'",
                            Deadline.after(cluster.requestTimeout()),
                            GroupServiceGrpc::newBlockingStub,
                            stub -> stub.openRedriveTopic(request)));
        } catch (UnknownTopicException deleted) {
            return Optional.empty();
        }
    }

    private static Message copy(ReceivedMessage message, TopicQueue to, long originOffset) {
        return Copies.to(to.topic(), message)
                .queue(to.queue())
                .header(DeadLetter.OFFSET_HEADER, Long.toString(originOffset))
                .build();
    }

    private static void keep(DeadLetter letter, String why) {
        LOG.error(
                "Dead letter {} of {} stays listed, as it cannot be redriven: {}",
                letter.id(),
                letter.message().topic(),
                why);
    }

    private static void await(CompletableFuture<Receipt> send) {
        try {
            send.join();
        } catch (CompletionException e) {
            throw Failures.of(e);
        }
    }
}

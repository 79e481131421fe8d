package io.keelmq.it.faults;

import static org.awaitility.Awaitility.await;

import io.keelmq.client.Compression;
import io.keelmq.client.Consumer;
import io.keelmq.client.Durability;
import io.keelmq.client.GapPolicy;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.Receipt;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.TopicQueue;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.faults.History.MessageId;
import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.LongAdder;
import org.awaitility.core.ConditionTimeoutException;

/**
 * Three producers, a reader and a group of two, which record a {@link History} as they go. Each {@link #pause} hands
 * over the history so far and forgets it, so the same clients can be checked for any length of time.
 */
public final class Workload implements Nemesis.Clients, AutoCloseable {
    public static final String TOPIC = "history";

    private static final long KEYS_PER_QUEUE = 6;
    private static final Duration POLL = Duration.ofMillis(100);

    private final KeelClient client;
    private final int queues;
    private final Duration burstInterval;
    private final long burstMessages;
    private final List<Sender> senders;
    private final Queue<Consumer> members = new ConcurrentLinkedQueue<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Future<?> reader;
    private final LongAdder acknowledged = new LongAdder();
    private final Map<Integer, Long> starts = new HashMap<>();
    private final Map<String, Long> rereadByBroker = new HashMap<>();
    private List<Future<Void>> sending = List.of();
    private volatile Recording recording = new Recording();
    private volatile boolean producing;
    private volatile boolean reading = true;

    /** Sends nothing before {@link #resume}. */
    public Workload(KeelClient client, int queues, int messagesPerSecond, Duration burstInterval) {
        this.client = client;
        this.queues = queues;
        this.burstInterval = burstInterval;
        client.admin().createTopic(TOPIC, queues);
        members.add(join());
        members.add(join());
        Reader tail = client.reader().subscribe(TOPIC).gapPolicy(GapPolicy.STOP).build();
        reader = threads.submit(() -> follow(tail));
        senders = List.of(
                new Sender(0, Durability.SAFE, Compression.NONE),
                new Sender(1, Durability.DISK, Compression.LZ4),
                new Sender(2, Durability.SAFE, Compression.ZSTD));
        burstMessages = Math.ceilDiv(messagesPerSecond * burstInterval.toMillis(), 1_000 * senders.size());
    }

    public void resume() {
        producing = true;
        sending = senders.stream().map(sender -> threads.submit(sender::run)).toList();
    }

    /** Waits until more sends have been acknowledged than so far. */
    @Override
    public void awaitProgress() {
        long before = acknowledged.sum();
        await("a send is acknowledged")
                .atMost(ProcessCluster.PATIENCE)
                .pollInterval(burstInterval)
                .until(() -> acknowledged.sum() > before);
    }

    @Override
    public String progress() {
        return acknowledged.sum() + " sends acknowledged";
    }

    /** A new member joins the group, and the oldest leaves. */
    public void replaceMember() {
        members.add(join());
        members.remove().close();
    }

    /** Stops the producers, lets the others catch up, and reads afresh what was stored since the last pause. */
    public History pause() throws InterruptedException, ExecutionException {
        producing = false;
        for (Future<Void> sender : sending) {
            sender.get();
        }
        List<Seen> log = readLog();
        Recording past = recording;
        try {
            await().atMost(ProcessCluster.PATIENCE).until(() -> reader.isDone() || past.covers(log));
        } catch (ConditionTimeoutException e) {
            System.err.println("The clients did not catch up; the checker will name what they lack.");
        }
        if (reader.isDone()) {
            reader.get();
        }
        recording = new Recording();
        History history = new History(
                Map.copyOf(starts), past.sends, log, List.copyOf(past.read), List.copyOf(past.handled), List.of());
        log.forEach(seen -> starts.put(seen.place().queue(), seen.place().offset() + 1));
        return history;
    }

    /** How many messages a broker has served to the fresh readers of {@link #pause}. */
    public long rereadFrom(String broker) {
        return rereadByBroker.getOrDefault(broker, 0L);
    }

    @Override
    public void close() {
        producing = false;
        reading = false;
        threads.shutdownNow();
        members.forEach(Consumer::close);
    }

    private Consumer join() {
        return client.consumer("auditors")
                .subscribe(TOPIC)
                .gapPolicy(GapPolicy.STOP)
                .start(message -> recording.handled(seen(message)));
    }

    private void follow(Reader tail) {
        try (tail) {
            while (reading) {
                tail.poll(POLL).forEach(message -> recording.read.add(seen(message)));
            }
        }
    }

    private List<Seen> readLog() {
        Reader.Builder builder = client.reader().until(Start.latest()).gapPolicy(GapPolicy.STOP);
        for (int queue = 0; queue < queues; queue++) {
            builder.assign(new TopicQueue(TOPIC, queue), starts.getOrDefault(queue, 0L));
        }
        List<Seen> log = new ArrayList<>();
        try (Reader all = builder.build()) {
            while (!all.isAtEnd()) {
                List<ReceivedMessage> messages = all.poll(ProcessCluster.PATIENCE);
                if (messages.isEmpty() && !all.isAtEnd()) {
                    throw new AssertionError("the log cannot be read past " + all.positions());
                }
                for (ReceivedMessage message : messages) {
                    log.add(seen(message));
                    rereadByBroker.merge(message.servedBy(), 1L, Long::sum);
                }
            }
        }
        return log;
    }

    private static Seen seen(ReceivedMessage message) {
        return new Seen(new Place(message.queue(), message.offset()), Bodies.idOf(message.body()));
    }

    private static final class Recording {
        final Map<MessageId, Outcome> sends = new ConcurrentHashMap<>();
        final Queue<Seen> read = new ConcurrentLinkedQueue<>();
        final Queue<Seen> handled = new ConcurrentLinkedQueue<>();
        private final Set<Place> handledPlaces = ConcurrentHashMap.newKeySet();

        void handled(Seen seen) {
            handled.add(seen);
            handledPlaces.add(seen.place());
        }

        boolean covers(List<Seen> log) {
            return read.size() >= log.size()
                    && log.stream().map(Seen::place).allMatch(handledPlaces::contains)
                    && sends.values().stream().noneMatch(History.Pending.class::isInstance);
        }
    }

    private final class Sender {
        private final int index;
        private final Producer producer;
        private long nextNumber;

        Sender(int index, Durability durability, Compression compression) {
            this.index = index;
            producer = client.producer()
                    .durability(durability)
                    .compression(compression)
                    .sendTimeout(ProcessCluster.PATIENCE)
                    .build();
        }

        Void run() throws InterruptedException {
            while (producing) {
                for (int i = 0; i < burstMessages; i++) {
                    send(new MessageId(index, nextNumber++), recording.sends);
                }
                Thread.sleep(burstInterval);
            }
            producer.flush();
            return null;
        }

        private void send(MessageId id, Map<MessageId, Outcome> sends) {
            Message.Builder message = Message.to(TOPIC).body(Bodies.of(index, id.number()));
            if (id.number() % 2 == 0) {
                message.key("key-" + id.number() / 2 % (KEYS_PER_QUEUE * queues));
            }
            sends.put(id, new History.Pending());
            var _ = producer.send(message.build())
                    .whenComplete((receipt, failure) -> sends.put(id, outcome(receipt, failure)));
        }

        private Outcome outcome(Receipt receipt, Throwable failure) {
            if (failure != null) {
                return new History.Failed(((KeelException) failure).mayBeStored(), failure.getMessage());
            }
            acknowledged.increment();
            return new History.Acknowledged(new Place(receipt.queue(), receipt.offset()));
        }
    }
}

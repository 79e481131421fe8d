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
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.faults.History.MessageId;
import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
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

/** Two producers, a reader and a group of two, which record a {@link History} as they go. */
final class Workload implements AutoCloseable {
    private static final String TOPIC = "history";
    private static final int QUEUES = 16;
    private static final int KEYS = 100;
    private static final int BODY_BYTES = 256;
    private static final int BURST_MESSAGES = 5;
    private static final Duration BURST_INTERVAL = Duration.ofMillis(10);
    private static final Duration POLL = Duration.ofMillis(100);
    private static final MessageId CORRUPT = new MessageId(-1, -1);

    private final KeelClient client;
    private final Map<MessageId, Outcome> sends = new ConcurrentHashMap<>();
    private final LongAdder acknowledged = new LongAdder();
    private final Queue<Seen> read = new ConcurrentLinkedQueue<>();
    private final Queue<Seen> handled = new ConcurrentLinkedQueue<>();
    private final Set<Place> handledPlaces = ConcurrentHashMap.newKeySet();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Future<?>> producers;
    private final Future<?> reader;
    private final List<Consumer> members;
    private volatile boolean producing = true;
    private volatile boolean reading = true;

    Workload(KeelClient client) {
        this.client = client;
        client.admin().createTopic(TOPIC, QUEUES);
        members = List.of(join(), join());
        Reader tail = client.reader().subscribe(TOPIC).gapPolicy(GapPolicy.STOP).build();
        reader = threads.submit(() -> follow(tail));
        producers = List.of(
                threads.submit(() -> produce(0, Durability.SAFE, Compression.NONE)),
                threads.submit(() -> produce(1, Durability.DISK, Compression.LZ4)));
    }

    /** Waits until more sends have been acknowledged than so far. */
    void awaitProgress() {
        long before = acknowledged.sum();
        await("a send is acknowledged")
                .atMost(ProcessCluster.PATIENCE)
                .pollInterval(BURST_INTERVAL)
                .until(() -> acknowledged.sum() > before);
    }

    /** Stops the producers, lets the others catch up, and reads the whole log afresh. */
    History finish() throws InterruptedException, ExecutionException {
        producing = false;
        for (Future<?> producer : producers) {
            producer.get();
        }
        List<Seen> log = readLog();
        try {
            await().atMost(ProcessCluster.PATIENCE)
                    .until(() -> reader.isDone() || (read.size() >= log.size() && handledPlaces.size() >= log.size()));
        } catch (ConditionTimeoutException e) {
            System.out.println("The reader or the group did not catch up; the checker will name what they lack.");
        }
        reading = false;
        reader.get();
        members.forEach(Consumer::close);
        return new History(sends, log, List.copyOf(read), List.copyOf(handled));
    }

    @Override
    public void close() {
        producing = false;
        reading = false;
        threads.shutdownNow();
    }

    private Void produce(int index, Durability durability, Compression compression) throws InterruptedException {
        try (Producer producer = client.producer()
                .durability(durability)
                .compression(compression)
                .sendTimeout(ProcessCluster.PATIENCE)
                .build()) {
            for (long number = 0; producing; number++) {
                MessageId id = new MessageId(index, number);
                Message.Builder message = Message.to(TOPIC).body(body(id));
                if (number % 2 == 0) {
                    message.key("key-" + number % KEYS);
                }
                sends.put(id, new History.Pending());
                var _ = producer.send(message.build())
                        .whenComplete((receipt, failure) -> sends.put(id, outcome(receipt, failure)));
                if (number % BURST_MESSAGES == 0) {
                    Thread.sleep(BURST_INTERVAL);
                }
            }
        }
        return null;
    }

    private Outcome outcome(Receipt receipt, Throwable failure) {
        if (failure != null) {
            return new History.Failed(((KeelException) failure).mayBeStored(), failure.getMessage());
        }
        acknowledged.increment();
        return new History.Acknowledged(new Place(receipt.queue(), receipt.offset()));
    }

    private Consumer join() {
        return client.consumer("auditors")
                .subscribe(TOPIC)
                .gapPolicy(GapPolicy.STOP)
                .start(message -> {
                    Seen seen = seen(message);
                    handled.add(seen);
                    handledPlaces.add(seen.place());
                });
    }

    private void follow(Reader tail) {
        try (tail) {
            while (reading) {
                tail.poll(POLL).forEach(message -> read.add(seen(message)));
            }
        }
    }

    private List<Seen> readLog() {
        List<Seen> log = new ArrayList<>();
        try (Reader all = client.reader().subscribe(TOPIC).until(Start.latest()).build()) {
            while (!all.isAtEnd()) {
                List<ReceivedMessage> messages = all.poll(ProcessCluster.PATIENCE);
                if (messages.isEmpty() && !all.isAtEnd()) {
                    throw new AssertionError("the log cannot be read past " + all.positions());
                }
                messages.forEach(message -> log.add(seen(message)));
            }
        }
        return log;
    }

    /** Every byte follows from the id, so that a changed one shows. */
    private static byte[] body(MessageId id) {
        ByteBuffer body = ByteBuffer.allocate(BODY_BYTES);
        while (body.hasRemaining()) {
            body.putLong(id.producer()).putLong(id.number());
        }
        return body.array();
    }

    private static Seen seen(ReceivedMessage message) {
        ByteBuffer body = ByteBuffer.wrap(Arrays.copyOf(message.body(), BODY_BYTES));
        MessageId id = new MessageId((int) body.getLong(), body.getLong());
        return new Seen(
                new Place(message.queue(), message.offset()), Arrays.equals(message.body(), body(id)) ? id : CORRUPT);
    }
}

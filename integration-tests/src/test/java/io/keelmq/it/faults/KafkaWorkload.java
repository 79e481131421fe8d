package io.keelmq.it.faults;

import static org.awaitility.Awaitility.await;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.encoder.PatternLayoutEncoder;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.FileAppender;
import io.keelmq.it.cluster.ProcessCluster;
import io.keelmq.it.faults.History.Acknowledged;
import io.keelmq.it.faults.History.MessageId;
import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Place;
import io.keelmq.it.faults.History.Seen;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.awaitility.core.ConditionTimeoutException;
import org.slf4j.LoggerFactory;

/**
 * {@link Workload}'s counterpart for Kafka's clients: two Java producers and one of librdkafka, a reader and a group of
 * two, which record a {@link History} under a {@link Watchdog}. It speaks only Kafka's protocol.
 */
public final class KafkaWorkload implements Nemesis.Clients, AutoCloseable {
    public static final String TOPIC = "kafka-history";
    static final Duration POLL = Duration.ofMillis(100);

    private static final Duration BURST_INTERVAL = Duration.ofMillis(20);
    private static final int FAREWELL_SECONDS = 10;
    private static final int SHORT_LIFE_MESSAGES = 2_000;
    private static final Logger CLIENTS_LOG = (Logger) LoggerFactory.getLogger("org.apache.kafka");

    private final String bootstrap;
    private final List<TopicPartition> partitions;
    private final Watchdog watchdog = new Watchdog();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<Source> sources = new ArrayList<>();
    private final CountDownLatch sourcesStopped;
    private final KafkaGroup group;
    private final Map<MessageId, Outcome> sends = new ConcurrentHashMap<>();
    private final Queue<Seen> read = new ConcurrentLinkedQueue<>();
    private volatile boolean producing = true;
    private volatile boolean running = true;

    /** Creates the topic and starts at once. The clients write their logs into the directory {@code logs}. */
    public KafkaWorkload(String bootstrap, int partitionCount, int messagesPerSecond, Path logs)
            throws IOException, ExecutionException, InterruptedException {
        this.bootstrap = bootstrap;
        partitions = IntStream.range(0, partitionCount)
                .mapToObj(partition -> new TopicPartition(TOPIC, partition))
                .toList();
        logClientsTo(logs.resolve("java-clients.log"));
        try (Admin admin = Admin.create(Map.of("bootstrap.servers", bootstrap))) {
            admin.createTopics(List.of(new NewTopic(TOPIC, Optional.of(partitionCount), Optional.empty())))
                    .all()
                    .get();
        }
        addSource("librdkafka", new LibrdkafkaSender(bootstrap, logs.resolve("librdkafka.log")));
        addSource("java", new JavaSender(bootstrap, "java", "none", Long.MAX_VALUE));
        addSource("java-short-lived", new JavaSender(bootstrap, "java-short-lived", "lz4", SHORT_LIFE_MESSAGES));
        sourcesStopped = new CountDownLatch(sources.size());
        long burstMessages = Math.ceilDiv(messagesPerSecond * BURST_INTERVAL.toMillis(), 1_000 * sources.size());
        sources.forEach(source -> start(source.name, () -> source.produce(burstMessages)));
        start("the count of requests", this::sampleSources);

        List<Runnable> partitionRead = expectOnEveryPartition("the reader reads");
        start("the reader", () -> follow(partitionRead));
        group = new KafkaGroup(bootstrap, partitionCount, watchdog);
        for (String name : List.of("member-1", "member-2")) {
            var member = group.join(name);
            start(name, () -> member.runWhile(() -> running));
        }
    }

    /** Waits until every client has made progress on every partition, and each member has committed. */
    @Override
    public void awaitProgress() {
        watchdog.awaitProgress();
    }

    @Override
    public String progress() {
        return "the producers are at numbers "
                + sources.stream()
                        .map(source -> source.index + " (" + source.name + "): " + source.nextNumber)
                        .toList();
    }

    /** Stops the producers, reads the whole topic afresh, and lets the others catch up. */
    public History finish() {
        producing = false;
        awaitOrLeaveToChecker(() ->
                sourcesStopped.getCount() == 0 && sends.values().stream().noneMatch(History.Pending.class::isInstance));
        List<Seen> log = readLog();
        awaitOrLeaveToChecker(
                () -> read.size() >= log.size() && log.stream().map(Seen::place).allMatch(group::hasReached));
        watchdog.requireNoFailure();
        System.out.printf(
                "%d sends acknowledged without an offset; the most fruitless requests in a second: %s%n",
                placeDuplicates(log), watchdog.mostFruitlessRequests());
        return new History(Map.of(), sends, log, List.copyOf(read), group.given(), group.lookups());
    }

    @Override
    public void close() {
        producing = false;
        running = false;
        threads.shutdown();
        try {
            // An interrupted member would not say that it leaves, and the next workload's group would wait for it.
            threads.awaitTermination(FAREWELL_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        threads.shutdownNow();
        sources.forEach(source -> source.sender.close());
        threads.close();
        CLIENTS_LOG.detachAndStopAllAppenders();
        CLIENTS_LOG.setAdditive(true);
        CLIENTS_LOG.setLevel(null);
    }

    /** It throws where a consumer would by default jump to another offset, as when the log is cut beneath it. */
    static KafkaConsumer<byte[], byte[]> consumer(String bootstrap, String name, Map<String, Object> more) {
        Map<String, Object> settings = new HashMap<>(more);
        settings.putAll(Map.of("bootstrap.servers", bootstrap, "client.id", name, "auto.offset.reset", "none"));
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    static Seen seen(ConsumerRecord<byte[], byte[]> record) {
        return new Seen(new Place(record.partition(), record.offset()), Bodies.idOf(record.value()));
    }

    private void addSource(String name, KafkaSender sender) {
        sources.add(new Source(sources.size(), name, sender));
    }

    private List<Runnable> expectOnEveryPartition(String activity) {
        return partitions.stream()
                .map(partition -> watchdog.expect(activity + " partition " + partition.partition()))
                .toList();
    }

    private interface Work {
        void run() throws IOException, InterruptedException;
    }

    private void start(String name, Work work) {
        threads.execute(() -> {
            try {
                work.run();
            } catch (IOException | InterruptedException | RuntimeException e) {
                watchdog.fail(name + " failed", e);
            }
        });
    }

    /** On a thread of its own, since a producer may spin while its sender is blocked. */
    private void sampleSources() throws InterruptedException {
        while (running) {
            sources.forEach(source -> source.meter.sample(source.sender.requests()));
            Thread.sleep(POLL);
        }
    }

    private void follow(List<Runnable> partitionRead) {
        Watchdog.RequestMeter meter = watchdog.new RequestMeter("reader");
        try (var reader = readerFromStart("reader")) {
            while (running) {
                var records = reader.poll(POLL);
                records.forEach(record -> read.add(seen(record)));
                records.partitions()
                        .forEach(partition ->
                                partitionRead.get(partition.partition()).run());
                meter.moved(records.count());
                meter.sample(Watchdog.requests(reader.metrics()));
            }
        }
    }

    private List<Seen> readLog() {
        List<Seen> log = new ArrayList<>();
        try (var reader = readerFromStart("last-reader")) {
            Map<TopicPartition, Long> ends = new HashMap<>(reader.endOffsets(partitions));
            while (true) {
                ends.entrySet().removeIf(end -> reader.position(end.getKey()) >= end.getValue());
                if (ends.isEmpty()) {
                    return log;
                }
                var records = reader.poll(ProcessCluster.PATIENCE);
                if (records.isEmpty()) {
                    throw new AssertionError("the log cannot be read up to " + ends);
                }
                records.forEach(record -> log.add(seen(record)));
            }
        }
    }

    private KafkaConsumer<byte[], byte[]> readerFromStart(String name) {
        var reader = consumer(bootstrap, name, Map.of());
        reader.assign(partitions);
        partitions.forEach(partition -> reader.seek(partition, 0));
        return reader;
    }

    /** A send that was acknowledged without an offset may be anywhere in its partition. Returns how many there were. */
    private int placeDuplicates(List<Seen> log) {
        int placed = 0;
        for (Seen seen : log) {
            Outcome unplaced = new Acknowledged(new Place(seen.place().queue(), KafkaSender.NO_OFFSET));
            if (sends.replace(seen.id(), unplaced, new Acknowledged(seen.place()))) {
                placed++;
            }
        }
        return placed;
    }

    private static void awaitOrLeaveToChecker(Callable<Boolean> caughtUp) {
        try {
            await().atMost(ProcessCluster.PATIENCE).until(caughtUp);
        } catch (ConditionTimeoutException e) {
            System.err.println("The clients did not catch up; the checker will name what they lack.");
        }
    }

    private static void logClientsTo(Path file) {
        PatternLayoutEncoder encoder = new PatternLayoutEncoder();
        encoder.setContext(CLIENTS_LOG.getLoggerContext());
        encoder.setPattern("%d{ISO8601,UTC} %level %msg%n");
        encoder.start();
        FileAppender<ILoggingEvent> appender = new FileAppender<>();
        appender.setContext(CLIENTS_LOG.getLoggerContext());
        appender.setEncoder(encoder);
        appender.setFile(file.toString());
        appender.start();
        CLIENTS_LOG.addAppender(appender);
        CLIENTS_LOG.setAdditive(false);
        CLIENTS_LOG.setLevel(Level.INFO);
    }

    /** Gives one producer its numbered messages, for the partitions in turn, and records what becomes of them. */
    private final class Source {
        final int index;
        final String name;
        final KafkaSender sender;
        final Watchdog.RequestMeter meter;
        final AtomicLong nextNumber = new AtomicLong();
        private final List<Runnable> partitionWritten;

        Source(int index, String name, KafkaSender sender) {
            this.index = index;
            this.name = name;
            this.sender = sender;
            meter = watchdog.new RequestMeter(name);
            partitionWritten = expectOnEveryPartition(name + " writes");
        }

        void produce(long burstMessages) throws IOException, InterruptedException {
            try {
                while (producing) {
                    for (int i = 0; i < burstMessages; i++) {
                        send(new MessageId(index, nextNumber.getAndIncrement()));
                    }
                    Thread.sleep(BURST_INTERVAL);
                }
            } finally {
                sourcesStopped.countDown();
            }
        }

        private void send(MessageId id) throws IOException {
            int partition = (int) (id.number() % partitions.size());
            sends.put(id, new History.Pending());
            sender.send(partition, Bodies.of(index, id.number()), outcome -> {
                sends.put(id, outcome);
                if (outcome instanceof Acknowledged) {
                    meter.moved(1);
                    partitionWritten.get(partition).run();
                } else {
                    watchdog.fail(name + " gave up " + id + " for partition " + partition + ": " + outcome, null);
                }
            });
        }
    }
}

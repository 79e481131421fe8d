package io.keelmq.it.faults;

import static org.awaitility.Awaitility.await;

import io.keelmq.client.Consumer;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.client.Transaction;
import io.keelmq.client.TransactionAbortedException;
import io.keelmq.client.TransactionOutcome;
import io.keelmq.client.TransactionUnknownException;
import io.keelmq.client.UnavailableException;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.LongStream;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.awaitility.core.ConditionTimeoutException;

/**
 * Orders to move money, each of which two banks turn into a debit on one shard and a credit on the other: one with the
 * SDK's transactions, and one with Kafka's. Both abort some attempts on purpose, and Kafka's leaves zombies behind. Readers of
 * both kinds follow the ledger meanwhile.
 */
public final class Transfers implements Nemesis.Clients, AutoCloseable {
    public static final String ORDERS = "orders";
    public static final String LEDGER = "ledger";
    private static final List<String> BANKS = List.of("sdk", "kafka");
    private static final Duration POLL = Duration.ofMillis(100);

    /** An order's number is also its amount. */
    private final Map<Long, TransactionOutcome> orders = new ConcurrentHashMap<>();

    private final Map<String, Queue<String>> readBy = new ConcurrentHashMap<>();
    private final Map<String, AtomicInteger> events = new ConcurrentSkipListMap<>();
    private final Watchdog watchdog = new Watchdog();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final KeelClient keel;
    private final String kafkaAddresses;
    private final Random random;
    private final Producer producer;
    private final Consumer sdkBank;
    private final Future<?> ordering;
    private volatile boolean takesOrders = true;
    private volatile boolean running = true;

    public Transfers(ProcessCluster cluster, long seed) {
        keel = cluster.client();
        kafkaAddresses = cluster.kafkaAddresses();
        random = new Random(seed);
        keel.admin().createTopic(ORDERS, 4);
        keel.admin().createTopic(LEDGER, 2);
        // Shorter than a fault, so that some outcomes are unknown.
        producer = keel.producer().sendTimeout(Duration.ofSeconds(2)).build();
        Runnable booked = watchdog.expect("the SDK's bank commits");
        sdkBank = keel.consumer("sdk")
                .subscribe(ORDERS)
                .startFrom(Start.earliest())
                .start(order -> bookWithSdk(order, booked));
        ordering = start("orders are placed", this::placeOrders);
        var _ = start("Kafka's bank commits", this::bookWithKafka);
        var _ = start("the SDK reads", this::readWithSdk);
        var _ = start("Kafka's consumer reads", this::readWithKafka);
    }

    @Override
    public void awaitProgress() {
        watchdog.awaitProgress();
    }

    @Override
    public String progress() {
        return orders.size() + " orders, " + events;
    }

    /** Those that were committed. */
    public long orders() {
        return orders.values().stream()
                .filter(TransactionOutcome.COMMITTED::equals)
                .count();
    }

    /** Lets the banks and the readers catch up, and returns what is wrong with the ledger as each has read it. */
    public List<String> finish() throws Exception {
        takesOrders = false;
        ordering.get();
        Set<String> expected = new HashSet<>();
        orders.forEach((order, outcome) -> {
            if (outcome == TransactionOutcome.COMMITTED) {
                BANKS.forEach(bank -> expected.addAll(List.of(entry(bank, order, 0), entry(bank, order, 1))));
            }
        });
        List<String> violations = new ArrayList<>();
        try {
            await().atMost(ProcessCluster.PATIENCE)
                    .until(() -> readBy.values().stream()
                            .allMatch(read -> Set.copyOf(read).containsAll(expected)));
            await().atMost(ProcessCluster.PATIENCE)
                    .ignoreExceptions()
                    .until(() -> keel.admin().listTransactions().isEmpty());
        } catch (ConditionTimeoutException e) {
            violations.add("the ledger is incomplete, or these are unfinished: "
                    + keel.admin().listTransactions());
        }
        watchdog.requireNoFailure();
        try (Reader again = keel.reader()
                .subscribe(LEDGER)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .build()) {
            Queue<String> replayed = readerNamed("a replay");
            await().atMost(ProcessCluster.PATIENCE)
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> {
                        again.poll(POLL).forEach(message -> replayed.add(message.bodyText()));
                        return again.isAtEnd();
                    });
        }
        readBy.forEach((reader, read) ->
                check(read, expected).forEach(violation -> violations.add(reader + ": " + violation)));
        return violations;
    }

    static List<String> check(Collection<String> read, Set<String> expected) {
        List<String> violations = new ArrayList<>();
        Set<String> seen = new HashSet<>();
        long total = 0;
        for (String entry : read) {
            total += Long.parseLong(entry.substring(entry.lastIndexOf(' ') + 1));
            if (!expected.contains(entry)) {
                violations.add("aborted read of " + entry);
            } else if (!seen.add(entry)) {
                violations.add("duplicate " + entry);
            }
        }
        expected.stream().filter(entry -> !seen.contains(entry)).forEach(entry -> violations.add("lost " + entry));
        if (total != 0) {
            violations.add("a transaction is torn: the total is " + total);
        }
        return violations;
    }

    @Override
    public void close() {
        takesOrders = false;
        running = false;
        sdkBank.close();
        threads.shutdownNow();
        threads.close();
        producer.close();
    }

    /**
     * Leaves one transaction of each kind of client open, as a crash would. Unless Kafka's times out, the ledger's readers
     * hang; if either commits, they see its entry.
     */
    public void abandonTransactions() throws InterruptedException, ExecutionException {
        try (Producer careless = keel.producer().build()) {
            careless.beginTransaction(Duration.ofSeconds(3))
                    .send(Message.to(LEDGER).body(entry("abandoned", 1, 0)).build());
        }
        KafkaProducer<String, String> careless = new KafkaProducer<>(
                kafka("transactional.id", "careless", "transaction.timeout.ms", 5_000),
                new StringSerializer(),
                new StringSerializer());
        try {
            careless.initTransactions();
            careless.beginTransaction();
            careless.send(new ProducerRecord<>(LEDGER, 1, null, entry("abandoned", 1, 1)))
                    .get();
        } finally {
            careless.close(Duration.ZERO);
        }
    }

    /** The debit goes to queue 0, and the credit to queue 1. */
    private static String entry(String bank, long order, int queue) {
        return bank + " " + (queue == 0 ? -order : order);
    }

    /** Three orders to a transaction, which by their keys is on one shard or on both. */
    private void placeOrders(Runnable placed) {
        for (long first = 1; takesOrders; first += 3) {
            TransactionOutcome outcome = TransactionOutcome.COMMITTED;
            try (Transaction transaction = producer.beginTransaction(Duration.ofSeconds(10))) {
                LongStream.range(first, first + 3)
                        .mapToObj(Long::toString)
                        .forEach(order -> transaction.send(
                                Message.to(ORDERS).key(order).body(order).build()));
                transaction.commit();
                placed.run();
            } catch (TransactionUnknownException e) {
                outcome = await().atMost(ProcessCluster.PATIENCE)
                        .ignoreException(UnavailableException.class)
                        .until(() -> producer.outcomeOf(e.transactionId()), _ -> true);
                count("orders unknown, then " + outcome);
            } catch (TransactionAbortedException | UnavailableException e) {
                outcome = TransactionOutcome.ABORTED;
                count("orders aborted");
            }
            for (long order = first; order < first + 3; order++) {
                orders.put(order, outcome);
            }
            // The pace of the load.
            LockSupport.parkNanos(Duration.ofMillis(250).toNanos());
        }
    }

    private void bookWithSdk(ReceivedMessage order, Runnable booked) {
        boolean aborts = random.nextInt(30) == 0;
        try (Transaction transaction = producer.beginTransaction(Duration.ofSeconds(10))) {
            for (int queue = 0; queue < 2; queue++) {
                transaction.send(Message.to(LEDGER)
                        .queue(queue)
                        .body(entry(aborts ? "aborted" : "sdk", Long.parseLong(order.bodyText()), queue))
                        .build());
            }
            transaction.consumed(order);
            if (!aborts) {
                transaction.commit();
                booked.run();
            }
        }
    }

    /** After any failure it starts afresh, as a new process would. */
    private void bookWithKafka(Runnable booked) {
        KafkaProducer<String, String> zombie = null;
        while (running) {
            KafkaProducer<String, String> bank = new KafkaProducer<>(
                    kafka("transactional.id", "bank", "transaction.timeout.ms", 20_000, "max.block.ms", 15_000),
                    new StringSerializer(),
                    new StringSerializer());
            try (var consumer =
                    kafkaConsumer("group.id", "kafka", "group.instance.id", "bank", "enable.auto.commit", false)) {
                bank.initTransactions();
                if (zombie != null) {
                    commitAsZombie(zombie);
                    zombie = null;
                }
                consumer.subscribe(List.of(ORDERS));
                while (running && zombie == null) {
                    ConsumerRecords<String, String> polled = consumer.poll(POLL);
                    int draw = polled.isEmpty() ? -1 : random.nextInt(100);
                    if (draw >= 0 && draw < 10) {
                        book(bank, "aborted", polled, consumer);
                        bank.abortTransaction();
                        count("Kafka aborts");
                    }
                    if (draw == 99) {
                        book(bank, "zombie", polled, consumer);
                        zombie = bank;
                    } else if (draw >= 0) {
                        book(bank, "kafka", polled, consumer);
                        bank.commitTransaction();
                        booked.run();
                    }
                }
            } catch (KafkaException | IllegalStateException e) {
                count("Kafka restarts");
                System.err.println(Instant.now() + " Kafka's bank starts afresh: " + e + ", " + e.getCause());
            } finally {
                if (!bank.equals(zombie)) {
                    bank.close(Duration.ZERO);
                }
            }
        }
    }

    /** If it got through, the readers would see its entries. */
    private void commitAsZombie(KafkaProducer<String, String> zombie) {
        try {
            zombie.commitTransaction();
        } catch (KafkaException refused) {
            count("zombies refused");
        } finally {
            zombie.close(Duration.ZERO);
        }
    }

    private static void book(
            KafkaProducer<String, String> bank,
            String name,
            ConsumerRecords<String, String> orders,
            KafkaConsumer<String, String> consumer) {
        bank.beginTransaction();
        for (var order : orders) {
            for (int queue = 0; queue < 2; queue++) {
                var _ = bank.send(
                        new ProducerRecord<>(LEDGER, queue, null, entry(name, Long.parseLong(order.value()), queue)));
            }
        }
        bank.sendOffsetsToTransaction(orders.nextOffsets(), consumer.groupMetadata());
        bank.flush();
    }

    private void readWithSdk(Runnable progressed) {
        Queue<String> read = readerNamed("the SDK");
        try (Reader reader =
                keel.reader().subscribe(LEDGER).startFrom(Start.earliest()).build()) {
            while (running) {
                for (ReceivedMessage message : reader.poll(POLL)) {
                    read.add(message.bodyText());
                    progressed.run();
                }
            }
        }
    }

    private void readWithKafka(Runnable progressed) {
        Queue<String> read = readerNamed("Kafka's consumer");
        try (var consumer = kafkaConsumer()) {
            consumer.assign(List.of(new TopicPartition(LEDGER, 0), new TopicPartition(LEDGER, 1)));
            while (running) {
                for (var record : consumer.poll(POLL)) {
                    read.add(record.value());
                    progressed.run();
                }
            }
        }
    }

    private KafkaConsumer<String, String> kafkaConsumer(Object... settings) {
        Map<String, Object> all = kafka(settings);
        all.putAll(Map.of("isolation.level", "read_committed", "auto.offset.reset", "earliest"));
        return new KafkaConsumer<>(all, new StringDeserializer(), new StringDeserializer());
    }

    /** Keys and values in turn. */
    private Map<String, Object> kafka(Object... settings) {
        Map<String, Object> all =
                new HashMap<>(Map.of("bootstrap.servers", kafkaAddresses, "request.timeout.ms", 5_000));
        for (int i = 0; i < settings.length; i += 2) {
            all.put((String) settings[i], settings[i + 1]);
        }
        return all;
    }

    private Queue<String> readerNamed(String name) {
        return readBy.computeIfAbsent(name, _ -> new ConcurrentLinkedQueue<>());
    }

    private void count(String event) {
        events.computeIfAbsent(event, _ -> new AtomicInteger()).incrementAndGet();
    }

    private Future<?> start(String activity, java.util.function.Consumer<Runnable> work) {
        Runnable progressed = watchdog.expect(activity);
        return threads.submit(() -> {
            try {
                work.accept(progressed);
            } catch (RuntimeException e) {
                watchdog.fail("no longer: " + activity, e);
            }
        });
    }
}

package io.keelmq.broker.core.transaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.broker.core.isolation.OpenTransaction;
import io.keelmq.broker.core.isolation.ParticipantRecords;
import io.keelmq.broker.core.isolation.PendingOffset;
import io.keelmq.broker.core.isolation.TransactionId;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.transaction.TransactionCoordinator.Caller;
import io.keelmq.broker.core.transaction.TransactionLog.Purpose;
import io.keelmq.broker.core.transaction.TransactionPeers.Outcome;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.TransactionalBatch;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Producers of both kinds, zombies among them, against three shards that fail over and lose power, over a network that
 * loses, delays and repeats. Replay a failure with {@code -Dsimulation.seed=SEED -Dsimulation.seeds=1}.
 */
@SuppressWarnings("FutureReturnValueIgnored")
class TransactionSimulationTest {
    private static final int DEFAULT_SEEDS = 300;
    private static final int STEPS = 6_000;
    private static final String USER = "shop";

    @Test
    @Tag("slow")
    void noTransactionIsLostTornDuplicatedOrReadThoughAborted() {
        long first = Long.getLong("simulation.seed", ThreadLocalRandom.current().nextLong(1L << 40));
        int seeds = Integer.getInteger("simulation.seeds", DEFAULT_SEEDS);
        Map<String, Integer> totals = new TreeMap<>();
        for (long seed = first; seed < first + seeds; seed++) {
            new World(seed, totals).play();
        }
        System.out.println(seeds + " seeds from " + first + ": " + totals);
        if (seeds >= DEFAULT_SEEDS) {
            assertThat(totals)
                    .as("the faults reach every hard case")
                    .containsKeys(
                            "cuts",
                            "repeats",
                            "FENCED",
                            "TRANSACTION_STATE",
                            "TRANSACTION_BUSY",
                            "settled as COMMITTED",
                            "settled as ABORTED",
                            "commits at once",
                            "commits across shards");
        }
    }

    @Test
    void anOutcomeThatAForcedElectionHasCutIsReportedAndNotGuessed() {
        World world = new World(1, new TreeMap<>());
        world.isCalm = true;
        SimulatedShard coordinator = world.shards.get("s0");
        SimulatedShard participant = world.shards.get("s1");
        CompletableFuture<?> written = coordinator
                .coordinator
                .init(new Caller("id", USER, -1, (short) -1, TransactionCoordinator.CURRENT), 900_000)
                .thenApply(status -> new Caller(
                        "id", USER, status.producerId(), status.producerEpoch(), TransactionCoordinator.CURRENT))
                .thenCompose(caller -> coordinator
                        .coordinator
                        .enlist(caller, List.of("s1"), 0)
                        .thenCompose(_ -> World.write(participant, caller, List.of("1/0"))));
        world.runUntil(written::isDone);

        coordinator.restartFrom(0);
        world.runUntil(() -> !participant.participant.inDoubt().isEmpty());
        assertThat(participant.read()).isEmpty();

        participant.participant.end(participant.participant.inDoubt().getFirst().id, true);
        world.runUntil(participant::isQuiet);
        assertThat(participant.read()).containsExactly("1/0");
    }

    private static final class World {
        final Map<String, SimulatedShard> shards = new TreeMap<>();
        boolean isCalm;

        private final long seed;
        private final Random random;
        private final Map<String, Integer> totals;
        private final List<Runnable> underWay = new ArrayList<>();

        /** By transaction: its messages, and what its producer was told. */
        private final Map<Integer, List<String>> sent = new TreeMap<>();

        private final Map<Integer, Outcome> told = new HashMap<>();
        private final Set<String> everRead = new HashSet<>();
        private long nowMillis;
        private int sessions;

        World(long seed, Map<String, Integer> totals) {
            this.seed = seed;
            this.totals = totals;
            random = new Random(seed);
            Stream.of("s0", "s1", "s2").forEach(name -> shards.put(name, new SimulatedShard(new Peers(name), random)));
        }

        void play() {
            // The two with one transactional id fence each other.
            List.of("alone", "shared", "shared").forEach(this::startKafkaProducer);
            startSession();
            startSession();
            for (int step = 0; step < STEPS; step++) {
                step();
                if (random.nextInt(400) == 0 && anyShard().failOver(random.nextBoolean())) {
                    count("cuts");
                }
                if (step % 50 == 0) {
                    shards.values().forEach(shard -> everRead.addAll(shard.read()));
                }
            }
            isCalm = true;
            runUntil(() -> underWay.isEmpty() && shards.values().stream().allMatch(SimulatedShard::isQuiet));
            check();
        }

        void runUntil(BooleanSupplier isDone) {
            for (int step = 0; !isDone.getAsBoolean(); step++) {
                assertThat(step).as("steps to come to rest; seed %d", seed).isLessThan(100 * STEPS);
                step();
            }
        }

        private void step() {
            int draw = random.nextInt(100);
            if (draw == 0) {
                nowMillis += 100;
                shards.values().forEach(shard -> shard.tick(nowMillis));
            } else if (draw < 25 && !underWay.isEmpty()) {
                underWay.remove(random.nextInt(underWay.size())).run();
            } else {
                anyShard().step();
            }
        }

        private void check() {
            List<String> read = shards.values().stream()
                    .flatMap(shard -> shard.read().stream())
                    .toList();
            assertThat(read).as("duplicates and aborted reads; seed %d", seed).doesNotHaveDuplicates();
            assertThat(Set.copyOf(read).containsAll(everRead))
                    .as("all that was ever read is committed; seed %d", seed)
                    .isTrue();
            sent.forEach((number, messages) -> {
                List<String> own = read.stream().filter(messages::contains).toList();
                Outcome outcome = told.getOrDefault(number, own.isEmpty() ? Outcome.ABORTED : Outcome.COMMITTED);
                assertThat(Set.copyOf(own))
                        .as("transaction %d is %s; seed %d", number, outcome, seed)
                        .isEqualTo(outcome == Outcome.COMMITTED ? Set.copyOf(messages) : Set.of());
            });
        }

        private void startKafkaProducer(String name) {
            call(
                            "s0",
                            false,
                            shard -> shard.coordinator.init(
                                    new Caller(name, USER, -1, (short) -1, TransactionCoordinator.CURRENT), 2_000))
                    .thenCompose(status -> transact(
                            "s0",
                            new Caller(
                                    name,
                                    USER,
                                    status.producerId(),
                                    status.producerEpoch(),
                                    TransactionCoordinator.CURRENT)))
                    .whenComplete((_, _) -> later(name.equals("shared") ? 30 : 0, () -> startKafkaProducer(name)));
        }

        private void startSession() {
            String name = "session-" + sessions++;
            String home = "s" + random.nextInt(shards.size());
            call(home, true, shard -> shard.coordinator.openSession(name, USER))
                    .thenCompose(status ->
                            transact(home, new Caller(name, USER, status.producerId(), status.producerEpoch(), 1)))
                    .whenComplete((_, _) -> later(0, this::startSession));
        }

        /** One transaction after another, until one fails. Only the SDK's requests may come twice: Kafka's are guarded by connection and sequence. */
        private CompletableFuture<Boolean> transact(String home, Caller caller) {
            boolean isSdk = caller.serial() != TransactionCoordinator.CURRENT;
            boolean atOnce = isSdk && random.nextBoolean();
            boolean commits = isSdk || random.nextInt(4) > 0;
            int number = sent.size();
            Map<String, List<String>> parts = new TreeMap<>();
            for (int i = 0; i <= SimulatedShard.QUEUES; i++) {
                parts.computeIfAbsent(atOnce ? home : "s" + random.nextInt(shards.size()), _ -> new ArrayList<>())
                        .add(number + "/" + i);
            }
            sent.put(number, parts.values().stream().flatMap(List::stream).toList());
            CompletableFuture<?> ended = atOnce
                    ? call(home, true, shard -> commitAtOnce(shard, caller, parts.get(home)))
                    : call(home, isSdk, shard -> shard.coordinator.enlist(caller, parts.keySet(), 2_000))
                            .thenCompose(_ -> CompletableFuture.allOf(parts.entrySet().stream()
                                    .map(part ->
                                            call(part.getKey(), isSdk, shard -> write(shard, caller, part.getValue())))
                                    .toArray(CompletableFuture<?>[]::new)))
                            .thenCompose(_ -> call(home, isSdk, shard -> shard.coordinator.end(caller, commits)));
            return ended.whenComplete((_, failure) -> {
                        if (failure == null) {
                            told.put(number, commits ? Outcome.COMMITTED : Outcome.ABORTED);
                            count(atOnce ? "commits at once" : commits ? "commits across shards" : "aborts");
                        } else if (isSdk) {
                            call(
                                            home,
                                            true,
                                            shard ->
                                                    shard.coordinator.settle(caller.name(), caller.serial(), _ -> true))
                                    .thenAccept(outcome -> {
                                        count("settled as " + outcome);
                                        told.put(number, outcome);
                                    });
                        }
                    })
                    .thenCompose(_ -> isCalm
                            ? CompletableFuture.completedFuture(true)
                            : transact(
                                    home,
                                    new Caller(
                                            caller.name(),
                                            USER,
                                            caller.producerId(),
                                            caller.producerEpoch(),
                                            isSdk ? caller.serial() + 1 : caller.serial())));
        }

        private static CompletableFuture<Boolean> commitAtOnce(
                SimulatedShard shard, Caller caller, List<String> messages) {
            return shard.write(Purpose.BEGIN, 0, entries -> {
                shard.coordinator.commitAtOnce(
                        caller,
                        () -> messages.stream()
                                .map(text -> SimulatedShard.batch(QueueId.of(1, 0), text))
                                .toList(),
                        entries);
                return true;
            });
        }

        /** The last of a transaction's messages stands for an offset. */
        static CompletableFuture<Boolean> write(SimulatedShard shard, Caller caller, List<String> messages) {
            return shard.write(Purpose.BEGIN, 0, entries -> {
                OpenTransaction open = TransactionService.writable(shard.open, caller);
                List<ByteBuffer> records = new ArrayList<>();
                for (String text : open.isEmpty() ? messages : List.<String>of()) {
                    int queue = text.charAt(text.length() - 1) - '0';
                    if (queue == SimulatedShard.QUEUES) {
                        records.addAll(ParticipantRecords.offsets(
                                open.id, List.of(new PendingOffset("group", 0, 0, 0, 0, 0, text))));
                    } else {
                        records.add(SimulatedShard.batch(QueueId.of(1, queue), text));
                        TransactionalBatch.enlist(records.getLast(), 0, caller.producerId(), caller.producerEpoch());
                    }
                }
                entries.accept(records);
                return true;
            });
        }

        /** A caller that has given up may still have its request carried out, long after. */
        private <T> CompletableFuture<T> call(
                String shard, boolean mayRepeat, Function<SimulatedShard, CompletableFuture<T>> request) {
            CompletableFuture<T> answer = new CompletableFuture<>();
            Runnable arrival = () -> request.apply(shards.get(shard))
                    .whenComplete((result, failure) -> underWay.add(() -> {
                        if (failure == null) {
                            answer.complete(result);
                        } else {
                            count(((ProblemException) ColdPool.causeOf(failure))
                                    .code()
                                    .name());
                            answer.completeExceptionally(failure);
                        }
                    }));
            boolean isLost = !isCalm && random.nextInt(40) == 0;
            if (isLost) {
                underWay.add(() ->
                        answer.completeExceptionally(ProblemException.uncertain(ProblemCode.UNAVAILABLE, "timed out")));
            }
            delay(isLost ? random.nextInt(20) : 0, arrival);
            if (mayRepeat && !isCalm && random.nextInt(8) == 0) {
                count("repeats");
                delay(random.nextInt(30), arrival);
            }
            return answer;
        }

        private void later(int turns, Runnable start) {
            if (!isCalm) {
                delay(turns, start);
            }
        }

        private void delay(int turns, Runnable event) {
            underWay.add(turns == 0 ? event : () -> delay(turns - 1, event));
        }

        private SimulatedShard anyShard() {
            return shards.get("s" + random.nextInt(shards.size()));
        }

        private void count(String event) {
            totals.merge(event, 1, Integer::sum);
        }

        private final class Peers implements TransactionPeers {
            private final String self;

            Peers(String self) {
                this.self = self;
            }

            @Override
            public String self() {
                return self;
            }

            @Override
            public CompletableFuture<?> open(String shard, TransactionId id) {
                return call(shard, true, peer -> peer.participant.open(id));
            }

            @Override
            public CompletableFuture<?> end(String shard, TransactionId id, boolean commits) {
                return call(shard, true, peer -> peer.participant.end(id, commits));
            }

            @Override
            public CompletableFuture<Outcome> ask(TransactionId id) {
                return call(id.coordinator(), true, peer -> peer.coordinator.outcomeOf(id));
            }
        }
    }
}

package io.keelmq.it.simulation;

import static io.keelmq.it.simulation.Invariants.require;

import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.group.GroupRecords;
import io.keelmq.broker.core.group.GroupRecords.QueueProgress;
import io.keelmq.broker.core.produce.ProducerSequences;
import io.keelmq.broker.core.produce.SequenceGate;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.wire.Limits;
import io.keelmq.proto.wire.ProblemException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Producers that repeat their sends, and group members that lose their queue without knowing. Their requests are decided
 * by each broker's own production state machines, and ride in the entries that it writes. Every decision, and every
 * replica's state, is checked against what the entries of that log's history say.
 */
final class Applications {
    private static final long GROUP = 1;
    private static final long QUEUE = 1;

    /** What a history adds up to, worked out with none of the broker's code. */
    private record Truth(Map<Long, List<Long>> sendPositions, long token, long offset) {
        static final Truth EMPTY = new Truth(Map.of(), GroupOffsets.NONE, GroupOffsets.NONE);

        List<Long> sendsOf(long producer) {
            return sendPositions.getOrDefault(producer, List.of());
        }
    }

    private record Contents(List<ByteBuffer> records, Truth truth, KafkaProducer.@Nullable Stored kafka) {}

    private record Receipt(long position, Runnable deliver) {}

    private static final class Producer {
        long id;
        long acknowledged;
        long next;
    }

    private final World world;
    private final Map<Entry, Contents> contents = new HashMap<>();
    private final List<Producer> producers = List.of(new Producer(), new Producer());
    private final KafkaProducer kafkaProducer;
    private long newestToken;

    Applications(World world, long seed) {
        this.world = world;
        producers.forEach(producer -> producer.id = world.timeline.nextId());
        kafkaProducer = new KafkaProducer(world, seed);
    }

    private Truth truthAt(@Nullable Entry tip) {
        return contentsAt(tip).truth();
    }

    private Contents contentsAt(@Nullable Entry tip) {
        Entry entry = tip;
        while (entry != null && !contents.containsKey(entry)) {
            entry = entry.previous;
        }
        return entry == null ? new Contents(List.of(), Truth.EMPTY, null) : contents.get(entry);
    }

    /** One process's state machines. What a hole does to them is left to the store's tests. */
    final class Replica {
        private final BrokerCore.Machines machines = new BrokerCore.Machines();
        private final Deque<Receipt> receipts = new ArrayDeque<>();
        private final SequenceGate gate = new SequenceGate(machines.sequences);
        private @Nullable Entry applied;

        /** Applies what the log has gained. After a start or a cut it begins at the latest checkpoint, as a store does. */
        void follow(@Nullable Entry tip) {
            if (Objects.equals(applied, tip)) {
                return;
            }
            boolean continues = applied != null && Entry.isPrefix(applied, tip);
            Deque<Entry> due = new ArrayDeque<>();
            for (Entry entry = tip; entry != null && !(continues && entry.equals(applied)); entry = entry.previous) {
                if (entry.kind != Entry.Kind.CHECKPOINT) {
                    due.push(entry);
                } else if (!continues) {
                    world.count("states restored from a checkpoint");
                    due.push(entry);
                    break;
                }
            }
            if (!continues) {
                machines.all.clear();
            }
            due.forEach(this::apply);
            applied = tip;
            check(truthAt(tip));
        }

        /** Puts a request, or else a snapshot, into the entry that this master has just begun. */
        void fill(Entry entry) {
            follow(entry.previous);
            Truth before = truthAt(entry.previous);
            List<ByteBuffer> records = new ArrayList<>();
            Truth after = before;
            if (entry.kind == Entry.Kind.CHECKPOINT) {
                machines.all.snapshot(records::add);
            } else if (world.timeline.chance(0.6)) {
                after = send(world.timeline.oneOf(producers), entry, before, records);
            } else {
                after = claimOrCommit(before, records);
            }
            KafkaProducer.Stored kafka = contentsAt(entry.previous).kafka();
            if (entry.kind != Entry.Kind.CHECKPOINT && entry.level >= 2) {
                KafkaProducer.Attempt attempt = kafkaProducer.send(gate, entry.epoch, kafka);
                Optional.ofNullable(attempt.record()).ifPresent(records::add);
                receipts.add(new Receipt(entry.end, attempt.acknowledge()));
                kafka = attempt.history();
            }
            contents.put(entry, new Contents(records, after, kafka));
            follow(entry);
        }

        void onCommit(long position) {
            while (!receipts.isEmpty() && receipts.getFirst().position() <= position) {
                receipts.removeFirst().deliver().run();
            }
        }

        void onRoleChange() {
            receipts.clear();
            gate.reset();
        }

        private Truth send(Producer producer, Entry entry, Truth before, List<ByteBuffer> records) {
            if (producer.next - producer.acknowledged >= Limits.SEND_WINDOW || world.timeline.chance(0.2)) {
                producer.next = producer.acknowledged;
            }
            long id = producer.id;
            long sequence = producer.next++;
            List<Long> sends = new ArrayList<>(before.sendsOf(id));
            Truth after = before;
            if (sequence == machines.producers.nextSequence(id)) {
                require(sequence == sends.size(), "a log holds each send once, and in its producer's order");
                records.add(ProducerSequences.sendRecord(id, sequence, Map.of()));
                if (machines.producers.ownerRecord(id, "user" + id, entry.level) instanceof ByteBuffer owner) {
                    records.add(owner);
                }
                sends.add(entry.position);
                Map<Long, List<Long>> all = new HashMap<>(before.sendPositions());
                all.put(id, sends);
                after = new Truth(all, before.token(), before.offset());
            } else if (!isAnsweredAsRepeat(producer, sequence, sends)) {
                return before;
            }
            receipts.add(new Receipt(entry.end, () -> {
                // A fifth of the answers are lost on their way.
                if (producer.id == id && world.timeline.chance(0.8)) {
                    producer.acknowledged = Math.max(producer.acknowledged, sequence + 1);
                    producer.next = Math.max(producer.next, producer.acknowledged);
                }
            }));
            return after;
        }

        private boolean isAnsweredAsRepeat(Producer producer, long sequence, List<Long> sends) {
            boolean remembered = sequence < sends.size() && sequence >= sends.size() - Limits.SEND_WINDOW;
            try {
                long position = machines.producers.originalOf(producer.id, sequence, 0);
                require(remembered && position == sends.get((int) sequence), "a repeat is answered from its original");
                world.count("repeated sends");
                return true;
            } catch (ProblemException refusal) {
                require(!remembered, "a repeat within the window is recognised, by whichever master");
                if (refusal.problem().getExpectedSequence() < producer.acknowledged) {
                    producer.id = world.timeline.nextId();
                    producer.acknowledged = 0;
                }
                producer.next = producer.acknowledged;
                return false;
            }
        }

        private Truth claimOrCommit(Truth before, List<ByteBuffer> records) {
            boolean isClaim = world.timeline.chance(0.2);
            long token = isClaim ? ++newestToken : Math.max(0, newestToken - world.timeline.between(0, 1));
            long offset = isClaim ? GroupOffsets.NONE : Math.max(0, before.offset() + world.timeline.between(-2, 5));
            GroupOffsets.Change change =
                    machines.groups.decide(GROUP, List.of(new QueueProgress(QUEUE, token, offset)), false);
            require(
                    change.accepted().isEmpty() == (token < before.token()),
                    "a queue obeys its highest token, and only that");
            if (change.accepted().isEmpty()) {
                world.count("fenced commits");
                return before;
            }
            records.add(GroupRecords.queues(GROUP, change.accepted()));
            return new Truth(before.sendPositions(), token, Math.max(offset, before.offset()));
        }

        private void apply(Entry entry) {
            for (ByteBuffer records :
                    contents.get(entry) instanceof Contents held ? held.records() : List.<ByteBuffer>of()) {
                for (RecordIterator record = new RecordIterator(records); record.next(); ) {
                    if (record.type() == BatchRecord.TYPE) {
                        machines.all.applyBatch(records, record.at(), 0);
                    } else {
                        require(
                                machines.all.apply(record.type(), record.payload(), entry.position, 0),
                                "a record has a machine");
                    }
                }
            }
        }

        private void check(Truth truth) {
            truth.sendPositions()
                    .forEach((producer, sends) -> require(
                            machines.producers.nextSequence(producer) == sends.size(),
                            "a replica knows its log's sends"));
            require(machines.groups.token(GROUP, QUEUE) == truth.token(), "a replica knows its log's last claim");
            require(
                    machines.groups.offset(GROUP, QUEUE) == truth.offset(),
                    "a group's offset never goes back in a log");
        }
    }
}

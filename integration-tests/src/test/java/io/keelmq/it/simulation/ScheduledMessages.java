package io.keelmq.it.simulation;

import static io.keelmq.it.simulation.Invariants.require;

import io.keelmq.broker.core.timer.Change;
import io.keelmq.broker.core.timer.Decision;
import io.keelmq.broker.core.timer.Timer;
import io.keelmq.broker.core.timer.TimerIndex;
import io.keelmq.broker.core.timer.TimerRecord;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.proto.batch.BatchRecord;
import io.keelmq.proto.batch.BatchWriter;
import io.keelmq.proto.batch.Codec;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.batch.RecordIterator;
import io.keelmq.proto.batch.Schedule;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Users who schedule, replace, cancel, move and commit a few ids, and masters that deliver them and carry them forward. A
 * master decides by an index that lags, and appends later, so decisions race with each other, with new messages and with
 * failovers. It draws from a generator of its own, so that a seed tells the same story with or without it.
 */
final class ScheduledMessages {
    private static final int TOPIC = 1;
    private static final List<Change.Kind> KINDS = List.of(Change.Kind.values());

    /** An entry may claim to be one byte long, so positions are stretched to give its records room. */
    private static final long STRETCH = 1024;

    /** The index is never sealed, so it touches no file. */
    private static final Path NOWHERE = Path.of("unused");

    private record Pending(long position, TimerRecord message) {}

    /** An entry's records, and by id what is pending after it, worked out with none of the broker's code. */
    private record Contents(ByteBuffer records, Map<String, Pending> pending) {}

    private record Intent(Pending target, Decision decision, long indexedTo) {}

    private final World world;
    private final Random random;
    private final boolean active;
    private final Map<Entry, Contents> contents = new HashMap<>();

    ScheduledMessages(World world, long seed) {
        this.world = world;
        this.random = new Random(seed);
        this.active = seed % 8 == 0;
    }

    private Map<String, Pending> pendingAt(@Nullable Entry tip) {
        Entry entry = tip;
        while (entry != null && !contents.containsKey(entry)) {
            entry = entry.previous;
        }
        return entry == null ? Map.of() : contents.get(entry).pending;
    }

    /** Oldest first. */
    private static Deque<Entry> history(@Nullable Entry tip, long from) {
        Deque<Entry> entries = new ArrayDeque<>();
        for (Entry entry = tip; entry != null && entry.position * STRETCH >= from; entry = entry.previous) {
            entries.push(entry);
        }
        return entries;
    }

    final class Replica {
        private final Timers timers = new Timers();
        private final Deque<Intent> intents = new ArrayDeque<>();
        private TimerIndex index = new TimerIndex(NOWHERE, 0);
        private @Nullable Entry applied;
        private @Nullable Entry indexed;

        void onRoleChange() {
            intents.clear();
        }

        /** Puts a new message or an earlier decision into the entry that this master has just begun. */
        void fill(Entry entry, long commit) {
            if (!active || entry.level < 2 || entry.kind != Entry.Kind.SEND) {
                return;
            }
            follow(entry.previous);
            catchUp(Entry.upTo(entry.previous, commit));
            decide();
            Map<String, Pending> pending = new HashMap<>(pendingAt(entry.previous));
            ByteBuffer records = ByteBuffer.allocate((int) STRETCH);
            Intent intent = random.nextBoolean() ? intents.poll() : null;
            if (intent == null) {
                records.put(newMessage().encode());
            } else if (timers.allows(intent.decision, intent.indexedTo)) {
                require(
                        intent.target.equals(
                                pending.remove(intent.target.message.schedule().id())),
                        "a timer ends once, and not after it was replaced");
                intent.decision.records().forEach(record -> records.put(record.duplicate()));
                world.count("timers ended");
            } else {
                world.count("overtaken decisions");
            }
            for (RecordIterator record = new RecordIterator(records.flip()); record.next(); ) {
                if (TimerRecord.readIntact(records.slice(record.at(), record.length()))
                        instanceof TimerRecord message) {
                    pending.put(message.schedule().id(), new Pending(entry.position * STRETCH + record.at(), message));
                }
            }
            contents.put(entry, new Contents(records, pending));
        }

        /** After a start or a cut it begins at a snapshot, as a store does. */
        private void follow(@Nullable Entry tip) {
            boolean continues = applied != null && Entry.isPrefix(applied, tip);
            if (!continues) {
                timers.clear();
            }
            for (Entry entry : history(tip, continues ? applied.end * STRETCH : 0)) {
                if (contents.get(entry) instanceof Contents held) {
                    apply(held.records, entry);
                } else if (!continues && entry.kind == Entry.Kind.CHECKPOINT) {
                    ByteBuffer snapshot = ByteBuffer.allocate((int) STRETCH);
                    timers.snapshot(snapshot::put);
                    timers.clear();
                    apply(snapshot.flip(), entry);
                }
            }
            applied = tip;
        }

        private void apply(ByteBuffer records, Entry entry) {
            for (RecordIterator record = new RecordIterator(records); record.next(); ) {
                if (record.type() != BatchRecord.TYPE) {
                    timers.apply(record.type(), record.payload(), entry.position * STRETCH, 0);
                }
            }
        }

        /** A lost index is built again from no more of the log than retention has to keep. */
        private void catchUp(@Nullable Entry committed) {
            if (!Entry.isPrefix(indexed, committed) || random.nextInt(10) == 0) {
                long oldest = pendingAt(committed).values().stream()
                        .mapToLong(Pending::position)
                        .min()
                        .orElse(Entry.end(committed) * STRETCH);
                index = new TimerIndex(NOWHERE, oldest / STRETCH * STRETCH);
            }
            for (Entry entry : history(committed, index.position())) {
                long position = entry.position * STRETCH;
                if (timers.nextEntry(index.position()) <= position && contents.get(entry) instanceof Contents held) {
                    index.apply(held.records, position, 0);
                }
                index.advance(entry.end * STRETCH, entry.epoch);
            }
            indexed = committed;
            Set<Long> known = index.inLog(0, Long.MAX_VALUE, Integer.MAX_VALUE).stream()
                    .map(Timer::position)
                    .collect(Collectors.toSet());
            require(
                    known.equals(pendingAt(committed).values().stream()
                            .map(Pending::position)
                            .collect(Collectors.toSet())),
                    "an index holds exactly the timers that its log leaves pending");
        }

        private void decide() {
            long now = world.timeline.now();
            Change change =
                    new Change(KINDS.get(random.nextInt(KINDS.size())), TOPIC, anyId(), now + random.nextInt(3_000));
            List<Timer> due = index.first(false, now, 1);
            if (intents.size() > 1) {
                return;
            }
            if (index.find(change.timerId(), now) instanceof TimerIndex.Pending(Timer timer)) {
                Pending target = pendingOf(timer);
                require(target.message.schedule().id().equals(change.id()), "an id leads to its own message");
                Decision decision = random.nextInt(4) == 0
                        ? Decision.move(timer, target.message, timer.millis())
                        : change.decide(timer, target.message, now);
                intents.add(new Intent(target, decision, index.position()));
            } else if (!due.isEmpty()) {
                Pending target = pendingOf(due.getFirst());
                Schedule schedule = target.message.schedule();
                require(!schedule.prepared() && schedule.millis() <= now, "nothing is delivered early or uncommitted");
                intents.add(
                        new Intent(target, Decision.deliver(due.getFirst(), target.message, now), index.position()));
            }
        }

        private Pending pendingOf(Timer timer) {
            return pendingAt(indexed).values().stream()
                    .filter(pending -> pending.position == timer.position())
                    .findFirst()
                    .orElseThrow();
        }
    }

    private String anyId() {
        return (random.nextInt(3) == 0 ? "prepared-" : "scheduled-") + random.nextInt(2);
    }

    private TimerRecord newMessage() {
        BatchWriter batch = new BatchWriter();
        batch.begin(QueueId.of(TOPIC, 0));
        batch.append(0, null, null, Map.of(), null);
        String id = anyId();
        return new TimerRecord(
                new Schedule(id.startsWith("prepared"), world.timeline.now() + random.nextInt(1_000), id),
                batch.finish(Codec.NONE));
    }
}

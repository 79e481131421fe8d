package io.keelmq.broker.core;

import io.keelmq.broker.core.archive.ArchiveCopier;
import io.keelmq.broker.core.archive.Archiver;
import io.keelmq.broker.core.archive.BucketPolicy;
import io.keelmq.broker.core.fetch.FetchService;
import io.keelmq.broker.core.fetch.cold.ColdSource;
import io.keelmq.broker.core.group.ClassicGroups;
import io.keelmq.broker.core.group.GroupActivity;
import io.keelmq.broker.core.group.GroupCoordinator;
import io.keelmq.broker.core.group.GroupOffsets;
import io.keelmq.broker.core.group.OverdueMessages;
import io.keelmq.broker.core.isolation.Isolation;
import io.keelmq.broker.core.isolation.OpenTransactions;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.log.LogReader;
import io.keelmq.broker.core.log.LogThread;
import io.keelmq.broker.core.log.LogWriter;
import io.keelmq.broker.core.log.Maintenance;
import io.keelmq.broker.core.log.StateMachines;
import io.keelmq.broker.core.lookup.KeyLookup;
import io.keelmq.broker.core.lookup.OffsetLookup;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.core.names.LoggedNames;
import io.keelmq.broker.core.produce.DeferredSends;
import io.keelmq.broker.core.produce.ExpansionFences;
import io.keelmq.broker.core.produce.FenceService;
import io.keelmq.broker.core.produce.NewerCodecs;
import io.keelmq.broker.core.produce.PlainHeaders;
import io.keelmq.broker.core.produce.ProduceService;
import io.keelmq.broker.core.produce.ProducerSequences;
import io.keelmq.broker.core.produce.QueueSendService;
import io.keelmq.broker.core.produce.QueueSequences;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.broker.core.retention.RecordDeletion;
import io.keelmq.broker.core.retention.RetentionClock;
import io.keelmq.broker.core.retention.RetentionService;
import io.keelmq.broker.core.retention.ShardLimits;
import io.keelmq.broker.core.schedule.Scheduler;
import io.keelmq.broker.core.timer.ShardClock;
import io.keelmq.broker.core.timer.Timers;
import io.keelmq.broker.core.transaction.TransactionalIds;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.Sizes;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.wire.Limits;
import io.keelmq.store.Store;
import io.keelmq.store.StoreReader;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.function.LongSupplier;

/** Wires the core's parts around a store. A protocol calls the services, and replication the writer and the reader. */
public final class BrokerCore implements AutoCloseable {
    public static final Setting<Long> MAX_MESSAGE_SIZE = Setting.size(
                    "max-message-size",
                    "4MiB",
                    "The most that a message's key, tag, headers and body may take, from 1MiB to 12MiB; give every broker the same.")
            .between(Sizes.format(Limits.SMALL_MESSAGE_BYTES), Sizes.format(Limits.MAX_MESSAGE_BYTES));
    private static final Setting<Integer> COLD_THREADS = Setting.integer(
                    "read.cold-threads", "4", "How many cold reads may wait for the disk at once.")
            .between("1", "256");
    private static final Setting<Long> MASTER_COLD_RATE = Setting.size(
            "read.master-cold-rate",
            "64MiB",
            "The bytes a second that a master reads from beyond its hot window for all consumers; 0 sets no limit.");
    private static final Setting<Long> SLAVE_COLD_RATE = Setting.size(
            "read.slave-cold-rate",
            "0",
            "The bytes a second that a slave reads from beyond its hot window for all consumers; 0 sets no limit.");
    private static final Setting<Long> REFILL_RATE = Setting.size(
            "read.refill-rate",
            "256MiB",
            "The bytes a second that a master reads from beyond its hot window for slaves; 0 sets no limit.");
    public static final Setting<Duration> STALL_TIMEOUT = Setting.duration(
                    "read.stall-timeout",
                    "30s",
                    "How long a consumer may leave a delivery untaken before it is disconnected.")
            .between("1s", "1h");

    public static final Setting<Long> SCRUB_RATE = Setting.size(
            "store.scrub-rate",
            "8MiB",
            "The bytes a second that are read to find damage, of the log and of the archive each; 0 turns that off.");

    /** How many reads may wait for the bucket at once. */
    private static final int BUCKET_THREADS = 8;

    public static final List<Setting<?>> READ_SETTINGS =
            List.of(COLD_THREADS, MASTER_COLD_RATE, SLAVE_COLD_RATE, REFILL_RATE, STALL_TIMEOUT);

    /** The state machines, which a store needs before it opens. A new one is added here. */
    public static final class Machines {
        public final ProducerSequences producers = new ProducerSequences();
        public final GroupOffsets groups = new GroupOffsets();
        public final ExpansionFences fences = new ExpansionFences();
        public final PlainHeaders plainHeaders = new PlainHeaders();
        public final LoggedNames names = new LoggedNames();
        public final RetentionClock clock = new RetentionClock();
        public final GroupActivity activity = new GroupActivity();
        public final QueueSequences sequences = new QueueSequences();
        public final NewerCodecs codecs = new NewerCodecs();
        public final ClassicGroups classicGroups = new ClassicGroups();
        public final OpenTransactions transactions = new OpenTransactions();
        public final TransactionalIds transactionalIds = new TransactionalIds();
        public final Timers timers = new Timers();
        public final StateMachines all = new StateMachines(
                timers,
                producers,
                groups,
                fences,
                plainHeaders,
                names,
                clock,
                activity,
                sequences,
                codecs,
                transactions,
                transactionalIds,
                classicGroups);
    }

    public final Catalog catalog = new Catalog();
    public final Machines machines;
    public final LogThread logThread;
    public final StoreReader store;
    public final ReplicaState replica;
    public final LogWriter writer;
    public final LogReader reader;
    public final Maintenance maintenance;
    public final ProduceService produce;
    public final QueueSendService queueSends;
    public final FenceService fences;
    public final FetchService fetch;
    public final OffsetLookup lookup;
    public final KeyLookup keys;
    public final GroupCoordinator groups;
    public final RetentionService retention;
    public final RecordDeletion deletion;
    public final Archiver archiver;
    public final ShardClock clock = new ShardClock(System::currentTimeMillis, System::nanoTime);
    public final Scheduler scheduler;
    private final ColdPool pool;
    private final ColdPool bucketPool = new ColdPool("keelmq-bucket", BUCKET_THREADS);

    /** The store is one that was opened with these machines. Messages age by the monotonic clock. */
    public BrokerCore(
            LogThread logThread,
            Store opened,
            Machines machines,
            Settings settings,
            MeterRegistry metrics,
            LongSupplier nanoTime) {
        boolean encrypted = TlsSettings.isOn(settings);
        int maxMessageBytes = Math.toIntExact(settings.get(MAX_MESSAGE_SIZE));
        this.logThread = logThread;
        this.machines = machines;
        store = opened.reader();
        replica = new ReplicaState(store);
        pool = new ColdPool("keelmq-cold", settings.get(COLD_THREADS));
        Isolation isolation = new Isolation(store, machines.transactions);
        ColdSource cold = new ColdSource(
                store,
                isolation,
                replica,
                pool,
                bucketPool,
                settings.get(MASTER_COLD_RATE),
                settings.get(SLAVE_COLD_RATE),
                metrics);

        keys = new KeyLookup(opened, catalog, replica, pool, metrics);
        lookup = new OffsetLookup(store, isolation, replica, pool);
        fetch = new FetchService(
                store, replica, catalog, cold, lookup, settings.get(STALL_TIMEOUT), encrypted, metrics);
        writer = new LogWriter(logThread, opened, replica, fetch);
        reader = new LogReader(store, pool, settings.get(REFILL_RATE), encrypted, metrics);
        maintenance = new Maintenance(logThread, opened, machines.all, catalog, replica);
        fences = new FenceService(opened, writer, machines.fences, machines.plainHeaders, catalog, lookup);
        DeferredSends deferred = new DeferredSends(opened, writer, machines.timers, clock);
        produce = new ProduceService(
                opened, writer, reader, machines.producers, fences, catalog, deferred, maxMessageBytes, metrics);
        queueSends = new QueueSendService(
                opened, writer, replica, machines.sequences, machines.transactions, fences, catalog, produce);
        deletion = new RecordDeletion(opened, writer);
        groups = new GroupCoordinator(
                opened,
                writer,
                machines.groups,
                machines.activity,
                new OverdueMessages(),
                machines.transactions,
                catalog,
                replica,
                lookup);
        retention =
                new RetentionService(ShardLimits.of(settings), opened, groups, machines.clock, produce.space, nanoTime);
        ArchiveCopier copier = new ArchiveCopier(opened, logThread, replica, settings.get(SCRUB_RATE));
        archiver = new Archiver(
                opened, catalog, writer, replica, retention, machines.transactions, copier, BucketPolicy.of(settings));
        scheduler = new Scheduler(
                new Scheduler.Parts(opened, logThread, writer, replica, catalog, pool, retention, archiver),
                machines.timers,
                clock,
                settings.get(Scheduler.MAX_RATE),
                metrics);
    }

    /** After the connections have closed, and before the store does. */
    @Override
    public void close() {
        scheduler.close();
        archiver.close();
        retention.close();
        keys.close();
        fetch.close();
        bucketPool.close();
        pool.close();
    }
}

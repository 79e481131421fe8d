package io.keelmq.broker;

import io.keelmq.broker.cluster.ShardMember;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.archive.Archiver;
import io.keelmq.broker.core.group.LagMonitor;
import io.keelmq.broker.core.replica.ReplicaState;
import io.keelmq.proto.http.StatusServer;
import io.keelmq.proto.metrics.MetricSet;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.stats.BrokerFigures;
import io.keelmq.proto.stats.GroupLag;
import io.keelmq.proto.stats.LatencyBucket;
import io.keelmq.proto.stats.LogRegions;
import io.keelmq.replication.SlaveRange;
import io.keelmq.store.Store;
import io.keelmq.store.StoreStats;
import io.keelmq.store.archive.ArchiveDirectory;
import io.keelmq.store.archive.Manifest;
import io.keelmq.store.archive.Pages;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.distribution.CountAtBucket;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/** The metrics of the store, the role and the groups, which are read when asked for and cost nothing in between. */
final class BrokerMetrics {
    private final long startNanos = System.nanoTime();
    private final StatusServer status;
    private final MeterRegistry registry;
    private final Store store;
    /** The flags that stand for a failing duty, and what each says to an operator. */
    private static final Map<String, String> TROUBLES = new TreeMap<>(Map.of(
            "keelmq.retention.failing", "it cannot let messages expire; its log says why",
            "keelmq.retention.full", "it refuses sends, because store.retention-size can take no more",
            "keelmq.retention.refused.topics", "it refuses sends to topics of which a group holds too much",
            "keelmq.archive.failing", "it cannot archive, compact or use the bucket; its log says why",
            "keelmq.archive.damaged", "its archive has known damage"));

    private final LagMonitor lags;

    BrokerMetrics(StatusServer status, Store store, BrokerCore core, ShardMember member, LagMonitor lags) {
        this.status = status;
        this.registry = status.metrics();
        this.store = store;
        this.lags = lags;
        describeLog();
        describeDisk();
        describeRetention(core);
        describeArchive(core.archiver);
        describeReplication(core.replica, member);
        describeGroups();
    }

    static Timer flushDurations(MeterRegistry registry) {
        return new MetricSet(registry, "log").histogram("flush.duration", "How long each fsync of the log took.");
    }

    /** What {@code keelmq top} and the console show, taken from the same meters as a scrape. */
    BrokerFigures figures(Predicate<String> visibleGroups) {
        Collection<Timer> sends = registry.get("keelmq.send.duration").timers();
        return BrokerFigures.newBuilder()
                .setUptimeMillis(TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - startNanos))
                .setSends(sends.stream().mapToLong(Timer::count).sum())
                .setSendMicros((long) sends.stream()
                        .mapToDouble(timer -> timer.totalTime(TimeUnit.MICROSECONDS))
                        .sum())
                .setSentMessages(total("keelmq.send.messages"))
                .setSentBytes(total("keelmq.send.bytes"))
                .setHotBytes(total("keelmq.read.bytes", "data", "hot"))
                .setColdBytes(total("keelmq.read.bytes", "data", "cold"))
                .setRefusals(total(Refusals.METRIC))
                .setDiskHeadroomBytes(store.stats().diskHeadroomBytes())
                .setFreeDiskBytes(store.stats().freeDiskBytes())
                .addAllSendLatency(latency(sends))
                .setLog(logRegions())
                .addAllTroubles(TROUBLES.keySet().stream()
                        .filter(flag -> gauge(flag) > 0)
                        .map(TROUBLES::get)
                        .toList())
                .addAllGroups(groupLags().stream()
                        .filter(lag -> visibleGroups.test(lag.getGroup()))
                        .toList())
                .build();
    }

    private static List<LatencyBucket> latency(Collection<Timer> timers) {
        Map<Long, Long> counts = new TreeMap<>();
        for (Timer timer : timers) {
            for (CountAtBucket bucket : timer.takeSnapshot().histogramCounts()) {
                counts.merge(Math.round(bucket.bucket(TimeUnit.MICROSECONDS)), (long) bucket.count(), Long::sum);
            }
        }
        return counts.entrySet().stream()
                .map(bucket -> LatencyBucket.newBuilder()
                        .setMicros(bucket.getKey())
                        .setCount(bucket.getValue())
                        .build())
                .toList();
    }

    /** The positions are read one by one while the log moves, so each is kept between its neighbours. */
    private LogRegions logRegions() {
        long start = store.startPosition();
        long end = Math.max(start, store.endPosition());
        long hotStart = Math.clamp(store.reader().hotWindowStart(), start, end);
        return LogRegions.newBuilder()
                .setStart(start)
                .setHotStart(hotStart)
                .setLockedStart(Math.clamp(store.reader().lockedStart(), hotStart, end))
                .setEnd(end)
                .setArchiveBytes(gauge("keelmq.archive.local.bytes"))
                .setBucketBytes(gauge("keelmq.archive.remote.bytes"))
                .build();
    }

    private long gauge(String name) {
        return (long) registry.get(name).gauge().value();
    }

    private List<GroupLag> groupLags() {
        return lags.latest().worst().stream()
                .map(lag -> GroupLag.newBuilder()
                        .setGroup(lag.group().name())
                        .setMembers(lag.group().members())
                        .setMessages(lag.messages())
                        .setMillis(lag.millis())
                        .setBytes(lag.bytes())
                        .setDeadLetters(lag.deadLetters())
                        .setHeldMessages(lag.heldMessages())
                        .build())
                .toList();
    }

    private long total(String name, String... tags) {
        return (long) registry.get(name).tags(tags).counters().stream()
                .mapToDouble(Counter::count)
                .sum();
    }

    private LongSupplier stat(ToLongFunction<StoreStats> figure) {
        return () -> figure.applyAsLong(store.stats());
    }

    private void describeLog() {
        MetricSet log = new MetricSet(registry, "log");
        log.gauge("start.bytes", "The position of the oldest retained entry.", store::startPosition);
        log.gauge("commit.bytes", "The end of what consumers may see.", store::commitPosition);
        log.gauge("flushed.bytes", "The end of what is fsynced here.", store::flushedPosition);
        log.gauge("end.bytes", "The end of the log.", store::endPosition);
        log.flag("damaged", "1 while this replica's log has known damage.", store::isDamaged);
        log.count("mended.bytes", "Damaged bytes that were copied from another replica.", store.repair()::mendedBytes);
        log.count("lost.bytes", "Bytes that were damaged on every replica, and given up.", store.repair()::lostBytes);
        log.count("scrubbed.bytes", "Bytes that were read to find damage.", store.scrubber()::scrubbedBytes);
        log.count("scrub.passes", "Times that the scrub has reached the end of the log.", store.scrubber()::passes);
        log.gauge("hot.window.bytes", "The size of the hot window.", store.reader()::hotWindow);
        log.gauge(
                "locked.bytes",
                "The log's bytes that are locked in memory; 0 where locking is refused.",
                stat(StoreStats::lockedBytes));
        log.gauge("segments", "CommitLog files.", stat(StoreStats::segments));

        MetricSet index = new MetricSet(registry, "index");
        index.gauge("queues", "Queues that have had a message.", stat(StoreStats::queues));
        index.gauge("files", "Sealed ConsumeQueue files.", stat(StoreStats::indexFiles));
        index.count("cold.bytes", "Bytes read from index files that are not mapped.", stat(StoreStats::coldIndexBytes));
    }

    private void describeDisk() {
        MetricSet disk = new MetricSet(registry, "disk");
        disk.gauge("free.bytes", "Room on the data directory's disk.", stat(StoreStats::freeDiskBytes));
        disk.gauge(
                "headroom.bytes",
                "How much more of the disk may be used before sends are refused.",
                stat(StoreStats::diskHeadroomBytes));
        disk.flag(
                "full",
                "1 while sends are refused for lack of room.",
                () -> store.stats().diskFull());
    }

    private void describeRetention(BrokerCore core) {
        MetricSet retention = new MetricSet(registry, "retention");
        retention.flag(
                "failing",
                "1 while a master cannot let messages expire; its log says why.",
                () -> core.replica.isMaster() && !core.retention.trouble().isEmpty());
        retention.flag(
                "full",
                "1 while sends are refused because `store.retention-size` can take no more.",
                core.produce.space::isShardFull);
        retention.gauge(
                "refused.topics",
                "Topics whose sends are refused because a group holds too much of a nearly full disk.",
                core.produce.space::fullTopics);
    }

    private void describeArchive(Archiver archiver) {
        MetricSet archive = new MetricSet(registry, "archive");
        Supplier<Manifest> manifest = store.archive()::manifest;
        ArchiveDirectory directory = store.archive().directory;
        archive.gauge(
                "files",
                "Archive files, on the disk or in the bucket.",
                () -> manifest.get().files().size());
        archive.gauge(
                "local.bytes",
                "What they take of this disk.",
                () -> manifest.get().localBytes());
        archive.gauge(
                "remote.bytes",
                "What they take of the bucket.",
                () -> manifest.get().files().stream()
                        .filter(file -> file.object() != null)
                        .mapToLong(file -> (long) file.pages() * Pages.BYTES)
                        .sum());
        archive.gauge("missing.files", "Files that this replica has yet to copy.", archiver.copier::missingFiles);
        archive.flag("damaged", "1 while a file or an object has known damage.", directory.damage::exists);
        archive.flag(
                "failing",
                "1 while a master cannot archive, compact or use the bucket; its log says why.",
                archiver::isFailing);
        archive.count("written.bytes", "Bytes of the files that this broker has made.", archiver::writtenBytes);
        archive.count("read.bytes", "Bytes read from files and objects, for any purpose.", directory::readBytes);
        archive.count("mended.bytes", "Damaged bytes that were taken from another copy.", archiver.copier::mendedBytes);
        archive.count("scrubbed.bytes", "Bytes that were read to find damage.", archiver.copier::scrubbedBytes);

        MetricSet bucket = new MetricSet(registry, "bucket");
        bucket.count("requests", "Calls to the object store.", directory.bucket::requests);
        bucket.count("failures", "Calls to the object store that failed.", directory.bucket::failures);
        bucket.gauge(
                "retired.objects",
                "Objects that wait to be deleted.",
                () -> manifest.get().retired().size());
        bucket.gauge(
                "unknown.objects",
                "On a master: objects under the shard's prefix that its log does not name.",
                archiver::unknownObjects);
        bucket.flag("withheld", "1 while deletions wait for `shard purge --own-bucket`.", archiver::withholdsDeletions);
    }

    private void describeReplication(ReplicaState replica, ShardMember member) {
        MetricSet replication = new MetricSet(registry, "replication");
        replication.flag("master", "1 while this broker serves as its shard's master.", replica::isMaster);
        replication.gauge("epoch", "The shard's epoch as this broker knows it.", replica::epoch);
        Consumer<List<SlaveRange>> slaves = replication.gaugePer(
                "slave",
                SlaveRange::broker,
                "lag.bytes",
                "On a master: the log's bytes that a connected slave has not acknowledged.",
                slave -> (double) Math.max(0, store.endPosition() - slave.end()));
        status.beforeScrape(() -> slaves.accept(member.slaves()));
    }

    private void describeGroups() {
        MetricSet group = new MetricSet(registry, "group");
        List<Consumer<List<LagMonitor.Backlog>>> gauges = List.of(
                perGroup(
                        group,
                        "lag.messages",
                        "the shard's messages beyond the group's committed offsets.",
                        LagMonitor.Backlog::messages),
                perGroup(
                        group,
                        "lag.seconds",
                        "the age of the next message in the queue where the group lags by the most messages.",
                        lag -> lag.millis() / 1000.0),
                perGroup(
                        group,
                        "members",
                        "the group's members, in the whole cluster.",
                        lag -> lag.group().members()),
                perGroup(
                        group,
                        "held.messages",
                        "messages past their retention that the group has yet to read.",
                        LagMonitor.Backlog::heldMessages),
                perGroup(
                        group,
                        "held.bytes",
                        "the rough size of the messages past their retention that the group has yet to read.",
                        LagMonitor.Backlog::heldBytes),
                perGroup(
                        group,
                        "missed.messages",
                        "messages that have expired before the group had read them, ever.",
                        LagMonitor.Backlog::missedMessages),
                perGroup(
                        group,
                        "dead.letters",
                        "the group's letters that are neither redriven nor discarded.",
                        LagMonitor.Backlog::deadLetters));
        group.gauge(
                "unlisted.lag.messages",
                "The lag of all but the " + LagMonitor.LISTED_GROUPS + " groups that have series.",
                () -> lags.latest().unlistedMessages());
        status.beforeScrape(() -> {
            List<LagMonitor.Backlog> worst = lags.latest().worst();
            gauges.forEach(gauge -> gauge.accept(worst));
        });
    }

    private static Consumer<List<LagMonitor.Backlog>> perGroup(
            MetricSet group, String name, String about, ToDoubleFunction<LagMonitor.Backlog> figure) {
        return group.gaugePer("group", lag -> lag.group().name(), name, "On a master: " + about, figure);
    }
}

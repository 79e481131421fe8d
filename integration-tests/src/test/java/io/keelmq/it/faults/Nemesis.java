package io.keelmq.it.faults;

import io.keelmq.client.ClusterStatus;
import io.keelmq.client.KeelException;
import io.keelmq.it.cluster.Node;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletionService;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorCompletionService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;

/**
 * Harms a cluster and mends it, again and again. One thread works on the brokers and another on the nameservers and
 * ZooKeeper, so their faults overlap. Each draws from a shuffled deck of every role with every harm.
 */
public final class Nemesis {

    /** A long fault outlasts the timeouts, so that the cluster acts on it; a brief one ends while it is deciding. */
    private static final int LONG_MILLIS = 4_000;

    /** The load that the faults are inflicted under. */
    public interface Clients {
        /** Waits until they work again, and throws if they do not. Both threads call it. */
        void awaitProgress();

        /** How far they have come, so that a message can be placed among the faults. */
        String progress();
    }

    private enum Role {
        MASTER,
        SLAVE,
        NAMESERVER,
        ZOOKEEPER
    }

    private enum Harm {
        KILL,
        FREEZE,
        /** From every other server, while clients still reach it. */
        PARTITION,
        /** From the clients too, and what was under way is lost. */
        ISOLATE,
        TERMINATE,
        DISCONNECT,
        HAND_OVER,
        FLIP_BIT,
        /** Every other time, it takes the backup instead. */
        RESTORE
    }

    private record Fault(Role role, Harm harm, boolean lasting) {}

    private final ProcessCluster cluster;
    private final Clients clients;
    private final Set<Node> spared;
    private final List<String> shards;
    private final long seed;
    private final RotAndRestores disks;
    private final AtomicInteger inflicted = new AtomicInteger();

    /** Where the draw would end one of the {@code spared} processes, it is frozen instead. */
    public Nemesis(ProcessCluster cluster, Clients clients, Set<Node> spared, long seed) {
        this.cluster = cluster;
        this.clients = clients;
        this.spared = spared;
        this.seed = seed;
        this.shards = cluster.client().admin().clusterStatus().shards().stream()
                .map(ClusterStatus.Shard::name)
                .toList();
        this.disks = new RotAndRestores(cluster);
    }

    /** Returns with every fault mended. Even a short run kills, freezes and partitions the master. */
    void inflict(int faults) throws InterruptedException, ExecutionException {
        List<Fault> opening = List.of(
                new Fault(Role.MASTER, Harm.KILL, true),
                new Fault(Role.MASTER, Harm.FREEZE, true),
                new Fault(Role.MASTER, Harm.PARTITION, true));
        AtomicInteger begun = new AtomicInteger(opening.size());
        runLanes(opening, () -> begun.getAndIncrement() < faults);
    }

    /** Begins faults for so long, and returns with every one mended. */
    public void inflictFor(Duration time) throws InterruptedException, ExecutionException {
        long end = System.nanoTime() + time.toNanos();
        runLanes(List.of(), () -> end - System.nanoTime() > 0);
    }

    private void runLanes(List<Fault> opening, BooleanSupplier another)
            throws InterruptedException, ExecutionException {
        try (ExecutorService threads = Executors.newFixedThreadPool(2)) {
            CompletionService<Void> lanes = new ExecutorCompletionService<>(threads);
            var _ = lanes.submit(() -> {
                Random random = new Random(seed);
                for (Fault fault : opening) {
                    inflict(fault, random);
                }
                return draw(another, random, Role.MASTER, Role.SLAVE);
            });
            var _ = lanes.submit(() -> draw(another, new Random(~seed), Role.NAMESERVER, Role.ZOOKEEPER));
            try {
                lanes.take().get();
                lanes.take().get();
            } finally {
                threads.shutdownNow(); // when one lane fails, the other must not bury the cause under more faults
            }
        }
        disks.awaitMended();
    }

    private Void draw(BooleanSupplier another, Random random, Role... roles) throws InterruptedException, IOException {
        List<Fault> deck = new ArrayList<>();
        while (another.getAsBoolean()) {
            if (deck.isEmpty()) {
                for (Role role : roles) {
                    for (Harm harm : Harm.values()) {
                        if (befalls(harm, role)) {
                            deck.add(new Fault(role, harm, random.nextBoolean()));
                        }
                    }
                }
                Collections.shuffle(deck, random);
            }
            inflict(deck.removeLast(), random);
        }
        return null;
    }

    private boolean befalls(Harm harm, Role role) {
        return switch (harm) {
            case HAND_OVER -> role == Role.MASTER;
            // A run that spares processes watches their resources, and applies retention.
            case FLIP_BIT -> spared.isEmpty() && shards.size() == 1 && (role == Role.MASTER || role == Role.SLAVE);
            case RESTORE -> spared.isEmpty() && role != Role.NAMESERVER;
            default -> true;
        };
    }

    private void inflict(Fault fault, Random random) throws InterruptedException, IOException {
        String shard = shards.get(shards.size() == 1 ? 0 : random.nextInt(shards.size()));
        Node node = victim(fault.role(), shard, random);
        Duration length = Duration.ofMillis(fault.lasting() ? LONG_MILLIS : random.nextInt(LONG_MILLIS / 2));
        boolean fatal = fault.harm() == Harm.KILL || fault.harm() == Harm.TERMINATE;
        Harm harm = fatal && spared.contains(node) ? Harm.FREEZE : fault.harm();
        int number = inflicted.incrementAndGet();
        Instant begun = Instant.now();
        System.err.printf("%s fault %d: %s of %s %s%n", begun, number, harm, fault.role(), node);
        switch (harm) {
            case KILL -> node.restart();
            case TERMINATE -> {
                node.terminate();
                node.start();
            }
            case FREEZE -> {
                node.freeze();
                Thread.sleep(length);
                node.thaw();
            }
            case PARTITION -> {
                cluster.network().isolateFromServers(node);
                Thread.sleep(length);
                cluster.network().heal(node);
            }
            case ISOLATE -> {
                cluster.network().isolate(node);
                Thread.sleep(length);
                cluster.network().disconnect(node);
                cluster.network().heal(node);
            }
            case DISCONNECT -> cluster.network().disconnect(node);
            case HAND_OVER -> handOver(shard);
            case FLIP_BIT -> disks.flipBit(node, random);
            case RESTORE -> {
                if (fault.role() == Role.ZOOKEEPER) {
                    disks.restoreZooKeeper();
                } else {
                    disks.restoreBroker(node);
                }
            }
        }
        Instant mended = Instant.now();
        clients.awaitProgress();
        System.err.printf(
                "%s fault %d lasted %d ms, and the clients took %d ms more; %s%n",
                Instant.now(),
                number,
                begun.until(mended).toMillis(),
                mended.until(Instant.now()).toMillis(),
                clients.progress());
        if (fault.role() == Role.NAMESERVER || fault.role() == Role.ZOOKEEPER) {
            // Nobody is elected without them, so unbroken faults here would leave failover untested.
            Thread.sleep(random.nextInt(2 * LONG_MILLIS));
        } else if (fault.lasting() || random.nextBoolean()) {
            // Nor without a slave in sync, so most broker faults wait for one.
            cluster.awaitInSync();
        }
    }

    private Node victim(Role role, String shard, Random random) {
        return switch (role) {
            case MASTER -> cluster.master(shard);
            case SLAVE -> anyOf(cluster.slaves(shard), random);
            case NAMESERVER -> cluster.activeNameserver();
            case ZOOKEEPER -> anyOf(cluster.zookeepers(), random);
        };
    }

    private void handOver(String shard) {
        cluster.awaitInSync();
        try {
            cluster.client().admin().handOver(shard, null);
        } catch (KeelException e) {
            System.err.println("The handover met another fault: " + e.getMessage());
        }
    }

    private static Node anyOf(List<Node> nodes, Random random) {
        return nodes.get(random.nextInt(nodes.size()));
    }
}

package io.keelmq.nameserver.group;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.nameserver.stream.HeapBudget;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.group.QueueRange;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Drives the tables with members whose messages are late or lost, through joins, leaves and new terms. */
class OwnershipTest {
    private static final int QUEUES = 12;
    private static final Topic TOPIC =
            Topic.newBuilder().setId(1).setName("t").setQueues(QUEUES).build();
    private static final Subscription ALL = new Subscription("g", Set.of("t"), Set.of(), List.of());

    @Property(tries = 500)
    void noQueueEverHasTwoHoldersAndInTheEndEachHasOne(@ForAll long seed) {
        Random random = new Random(seed);
        World world = new World();
        world.join();
        for (int step = 0; step < 300; step++) {
            Client client = world.clients.get(random.nextInt(world.clients.size()));
            switch (random.nextInt(30)) {
                case 0 -> world.join();
                case 1 -> world.leave(client);
                case 2 -> world.beginTerm();
                case 3, 4, 5 -> world.reconnect(client);
                case 6, 7, 8, 9 -> world.tick();
                default -> run(random.nextBoolean() ? client.inbound : client.outbound);
            }
        }

        world.clients.forEach(world::reconnect);
        world.tick();
        while (world.clients.stream().anyMatch(client -> run(client.inbound) || run(client.outbound))) {
            world.tick();
        }

        IntSummaryStatistics counts =
                world.clients.stream().mapToInt(client -> client.held.size()).summaryStatistics();
        assertThat(counts.getSum()).isEqualTo(QUEUES);
        assertThat(counts.getMax() - counts.getMin()).isLessThanOrEqualTo(1);
        assertThat(world.roster.all()).allMatch(member -> member.queuesComing == 0);
    }

    private static boolean run(Queue<Runnable> messages) {
        Runnable next = messages.poll();
        if (next != null) {
            next.run();
        }
        return next != null;
    }

    private static final class Client {
        final Map<Integer, Long> held = new HashMap<>();
        final Queue<Runnable> inbound = new ArrayDeque<>();
        final Queue<Runnable> outbound = new ArrayDeque<>();
        Member member;

        void loseMessages() {
            inbound.clear();
            outbound.clear();
        }
    }

    private static final class World {
        final List<Client> clients = new ArrayList<>();
        final long[] highestTokens = new long[QUEUES];
        Roster roster;
        Ownership ownership;
        int term;
        int joins;

        World() {
            beginTerm();
        }

        void beginTerm() {
            roster = new Roster();
            ownership = new Ownership(
                    roster,
                    new StartPoints(List.of()),
                    new Tokens(++term),
                    HeapBudget.forCalls(0).open(""));
            for (Client client : clients) {
                client.loseMessages();
                client.member = roster.add(client.member.id, 0, 0);
                client.member.awaited = true;
            }
        }

        void join() {
            Client client = new Client();
            client.member = roster.add("m" + joins++, 0, 0);
            clients.add(client);
            reconnect(client);
        }

        void leave(Client client) {
            if (clients.size() > 1) {
                clients.remove(client);
                ownership.dismiss(client.member);
                roster.remove(client.member);
            }
        }

        void reconnect(Client client) {
            client.loseMessages();
            ownership.track(TOPIC);
            client.member.subscription = ALL;
            ownership.reconcile(
                    client.member,
                    client.held.entrySet().stream()
                            .map(entry -> QueueRange.newBuilder()
                                    .setTopicId(1)
                                    .setFirstQueue(entry.getKey())
                                    .setCount(1)
                                    .setToken(entry.getValue())
                                    .build())
                            .toList());
            client.member.awaited = false;
            send();
        }

        void tick() {
            if (!ownership.targetsAreCurrent() && roster.all().stream().noneMatch(member -> member.awaited)) {
                ownership.rebalance(List.of());
                send();
            }
        }

        private void send() {
            for (Client client : clients) {
                client.member.toRevoke.drain().forEach(range -> client.inbound.add(() -> release(client, range)));
                client.member.toAssign.drain().forEach(range -> client.inbound.add(() -> take(client, range)));
            }
        }

        private void release(Client client, QueueRange range) {
            queues(range).forEach(queue -> client.held.remove(queue, range.getToken()));
            client.outbound.add(() -> {
                ownership.release(client.member, List.of(range));
                send();
            });
        }

        private void take(Client client, QueueRange range) {
            queues(range).forEach(queue -> {
                assertThat(clients).noneMatch(other -> other.held.containsKey(queue));
                assertThat(range.getToken()).isGreaterThan(highestTokens[queue]);
                highestTokens[queue] = range.getToken();
                client.held.put(queue, range.getToken());
            });
        }

        private static IntStream queues(QueueRange range) {
            return IntStream.range(range.getFirstQueue(), range.getFirstQueue() + range.getCount());
        }
    }
}

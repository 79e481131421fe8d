package io.keelmq.nameserver.access;

import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.proto.access.AccessPage;
import io.keelmq.proto.access.User;
import io.keelmq.proto.wire.Limits;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Queue;
import java.util.SequencedSet;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongSupplier;

/** Keeps every broker's copy of the users, and of the groups' names, up to date. It is idle without authentication. */
public final class AccessFeed {
    /** A broker that takes longer is about to lose its stream, and gets everything with the next. */
    private static final long CONFIRMATION_MILLIS = 3_000;

    private record Waiter(long version, long deadlineMillis, Runnable confirmed) {}

    private final boolean enabled;
    private final int term;
    private final Users users;
    private final LongSupplier clock;
    private final Map<Long, String> groups = new HashMap<>();
    private final Set<Follower> followers = new HashSet<>();
    private final Queue<Waiter> waiters = new ArrayDeque<>();
    private long highestGroupId;
    private long version = 1;

    public AccessFeed(boolean enabled, int term, Users users, LongSupplier clock) {
        this.term = term;
        this.enabled = enabled;
        this.users = users;
        this.clock = clock;
    }

    /** {@code onNews} runs whenever the follower has something new to send. */
    public Follower follow(Runnable onNews) {
        Follower follower = new Follower(onNews);
        if (enabled) {
            follower.unsentUsers.addAll(users.names());
            follower.unsentGroups.addAll(groups.keySet());
            followers.add(follower);
        }
        return follower;
    }

    /** {@code confirmed} runs once every broker has applied the change, or has had its time. */
    public void userChanged(String name, Runnable confirmed) {
        publish(follower -> follower.unsentUsers.add(name));
        waiters.add(new Waiter(version, clock.getAsLong() + CONFIRMATION_MILLIS, confirmed));
        confirm();
    }

    public void groupIdsUsedUpTo(long id) {
        highestGroupId = Math.max(highestGroupId, id);
    }

    public void groupExists(long id, String name) {
        if (enabled && groups.put(id, name) == null) {
            groupIdsUsedUpTo(id);
            publish(follower -> follower.unsentGroups.add(id));
        }
    }

    public void groupDeleted(long id) {
        groups.remove(id);
        publish(follower -> follower.unsentGroups.add(id));
    }

    /** Answers those who need wait no longer. Call it on each tick, too. */
    public void confirm() {
        while (waiters.peek() instanceof Waiter first
                && (first.deadlineMillis() <= clock.getAsLong()
                        || followers.stream().allMatch(follower -> follower.applied >= first.version()))) {
            waiters.remove().confirmed().run();
        }
    }

    /** At the end of a term. The changes are stored, and the next term sends them. */
    public void stopWaiting() {
        followers.clear();
        confirm();
    }

    private void publish(Consumer<Follower> note) {
        version++;
        followers.forEach(note.andThen(follower -> follower.onNews.run()));
    }

    /** What one broker has yet to be sent. */
    public final class Follower {
        private final Runnable onNews;
        private final SequencedSet<String> unsentUsers = new LinkedHashSet<>();
        private final SequencedSet<Long> unsentGroups = new LinkedHashSet<>();
        private long sent;
        private long applied;

        private Follower(Runnable onNews) {
            this.onNews = onNews;
        }

        public boolean hasNews() {
            return enabled && sent != version;
        }

        public AccessPage nextPage() {
            AccessPage.Builder page = AccessPage.newBuilder().setTerm(term);
            PageBudget budget = new PageBudget();
            while (!unsentUsers.isEmpty() && !budget.isSpent()) {
                String name = unsentUsers.removeFirst();
                if (users.find(name) instanceof User user) {
                    page.addUsers(user);
                    budget.spend(user);
                } else {
                    page.addDeletedUsers(name);
                    budget.spend(User.getDefaultInstance());
                }
            }
            for (int i = 0; i < Limits.PAGE_SIZE && !unsentGroups.isEmpty(); i++) {
                long id = unsentGroups.removeFirst();
                if (groups.get(id) instanceof String name) {
                    page.putGroups(id, name);
                } else {
                    page.addDeletedGroups(id);
                }
            }
            if (unsentUsers.isEmpty() && unsentGroups.isEmpty()) {
                sent = version;
                page.setVersion(version).setHighestGroupId(highestGroupId);
            }
            return page.build();
        }

        public void applied(long pageVersion) {
            applied = pageVersion;
            confirm();
        }

        public void close() {
            followers.remove(this);
            confirm();
        }
    }
}

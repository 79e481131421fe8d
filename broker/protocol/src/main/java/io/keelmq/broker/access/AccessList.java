package io.keelmq.broker.access;

import io.keelmq.broker.core.log.RateLimiter;
import io.keelmq.proto.access.AccessPage;
import io.keelmq.proto.access.User;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This broker's copy of the users and of the groups' names. It outlives the stream that fills it. */
public final class AccessList {
    /** A user, with the rates that all its connections share; null is no limit. */
    public record Account(
            User user,
            @Nullable RateLimiter produce,
            @Nullable RateLimiter consume) {}

    /** Unused time is saved up for this long, so that short bursts pass at once. */
    private static final Duration BURST = Duration.ofSeconds(1);

    private final Map<String, Account> accounts = new ConcurrentHashMap<>();
    private final Map<Long, String> groups = new ConcurrentHashMap<>();
    private final Map<Runnable, String> listeners = new ConcurrentHashMap<>();
    private volatile long highestGroupId;
    private int term;

    /** What a full listing has not named so far, while one is arriving. */
    private Set<String> unlistedUsers = new HashSet<>();

    private Set<Long> unlistedGroups = new HashSet<>();

    /** The pages that follow list everything. Until the last, what was known stays in force. */
    public void beginListing() {
        unlistedUsers = new HashSet<>(accounts.keySet());
        unlistedGroups = new HashSet<>(groups.keySet());
    }

    public void apply(AccessPage page) {
        if (page.getTerm() < term) {
            return;
        }
        term = page.getTerm();
        Set<String> changed = new HashSet<>(page.getDeletedUsersList());
        page.getDeletedUsersList().forEach(accounts::remove);
        for (User user : page.getUsersList()) {
            unlistedUsers.remove(user.getName());
            if (put(user)) {
                changed.add(user.getName());
            }
        }
        groups.putAll(page.getGroupsMap());
        page.getGroupsMap().keySet().forEach(unlistedGroups::remove);
        page.getDeletedGroupsList().forEach(groups::remove);
        if (page.hasVersion()) {
            changed.addAll(unlistedUsers);
            unlistedUsers.forEach(accounts::remove);
            unlistedGroups.forEach(groups::remove);
            unlistedUsers.clear();
            unlistedGroups.clear();
            highestGroupId = page.getHighestGroupId();
        }
        if (!changed.isEmpty()) {
            listeners.forEach((listener, user) -> {
                if (changed.contains(user)) {
                    listener.run();
                }
            });
        }
    }

    public @Nullable Account account(String user) {
        return accounts.get(user);
    }

    public @Nullable User user(String name) {
        return accounts.get(name) instanceof Account account ? account.user() : null;
    }

    public Stream<User> users() {
        return accounts.values().stream().map(Account::user);
    }

    /** The listener runs on the link's thread after each change to the user. */
    public void watch(String user, Runnable listener) {
        listeners.put(listener, user);
    }

    public void unwatch(Runnable listener) {
        listeners.remove(listener);
    }

    /** Null for a deleted group. One that this broker has not heard of yet is refused, for now. */
    public @Nullable String groupName(long id) {
        // Names are entered before the id that covers them is published, so this is read first.
        long highest = highestGroupId;
        String name = groups.get(id);
        if (name == null && id > highest) {
            throw ProblemException.retriable(ProblemCode.CATALOG_BEHIND, "this broker has not heard of the group yet");
        }
        return name;
    }

    private boolean put(User user) {
        Account before = accounts.get(user.getName());
        accounts.put(
                user.getName(),
                new Account(
                        user,
                        rate(user.getQuota().getProduce(), before == null ? null : before.produce()),
                        rate(user.getQuota().getConsume(), before == null ? null : before.consume())));
        return before == null || !before.user().equals(user);
    }

    private static @Nullable RateLimiter rate(long bytesPerSecond, @Nullable RateLimiter before) {
        if (before != null && before.bytesPerSecond() == bytesPerSecond) {
            return before;
        }
        return bytesPerSecond == 0 ? null : new RateLimiter(bytesPerSecond, BURST, System.nanoTime());
    }
}

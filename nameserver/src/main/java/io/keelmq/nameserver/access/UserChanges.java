package io.keelmq.nameserver.access;

import io.keelmq.proto.access.Quota;
import io.keelmq.proto.access.Rule;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.access.Rule.Resource;
import io.keelmq.proto.access.SecretHash;
import io.keelmq.proto.access.User;
import io.keelmq.proto.access.UserChange;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.wire.Names;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What a change makes of a user. A bad one throws {@link IllegalArgumentException}. */
final class UserChanges {
    private static final int MAX_RULES = 200;

    private UserChanges() {}

    /** Null, before or after, is no user. {@code toStored} turns a secret as it was sent into what is kept. */
    static @Nullable User apply(UserChange change, @Nullable User before, UnaryOperator<SecretHash> toStored) {
        if (change.getName().equals(Login.ADMIN)) {
            throw new IllegalArgumentException(
                    "'" + Login.ADMIN + "' is built in, and its secret is the cluster's; choose another name");
        }
        if (change.hasCreate()) {
            return create(change, before, toStored);
        }
        if (before == null) {
            throw new IllegalArgumentException(
                    "there is no user " + Names.quote(change.getName()) + "; 'keelmq user list' shows those there are");
        }
        return switch (change.getKindCase()) {
            case DELETE -> null;
            case SECRET ->
                before.toBuilder().setSecret(toStored.apply(change.getSecret())).build();
            case GRANT -> grant(before, checked(change.getGrant()));
            case REVOKE -> revoke(before, change.getRevoke());
            case QUOTA ->
                before.toBuilder().setQuota(checked(change.getQuota())).build();
            case CREATE, KIND_NOT_SET ->
                throw new IllegalArgumentException("this nameserver does not know that change to a user; upgrade it");
        };
    }

    /** A repeat after a lost reply has the same salt, and succeeds. */
    private static User create(UserChange change, @Nullable User before, UnaryOperator<SecretHash> toStored) {
        User.Builder created = User.newBuilder().setName(change.getName());
        if (change.getCreate().hasSecret()) {
            created.setSecret(toStored.apply(change.getCreate().getSecret()));
        }
        if (before != null
                && !(before.getRulesCount() == 0
                        && !before.hasQuota()
                        && before.getSecret()
                                .getSalt()
                                .equals(created.getSecret().getSalt()))) {
            throw new IllegalArgumentException("user " + Names.quote(change.getName())
                    + " exists already; change its secret, or choose another name");
        }
        return created.build();
    }

    private static User grant(User user, Rule rule) {
        if (user.getRulesList().contains(rule)) {
            return user;
        }
        if (user.getRulesCount() >= MAX_RULES) {
            throw new IllegalArgumentException("user " + Names.quote(user.getName()) + " has " + MAX_RULES
                    + " permissions, which is the most; grant prefixes, such as 'shop.*', in place of names");
        }
        return user.toBuilder().addRules(rule).build();
    }

    /** Succeeding for a rule that is not there would pass a mistyped revocation off as done. */
    private static User revoke(User user, Rule rule) {
        int index = user.getRulesList().indexOf(rule);
        if (index < 0) {
            throw new IllegalArgumentException("user " + Names.quote(user.getName())
                    + " has no such permission; revoke one just as 'keelmq acl list' shows it");
        }
        return user.toBuilder().removeRules(index).build();
    }

    private static Rule checked(Rule rule) {
        Action action = rule.getAction();
        boolean meaningful = switch (rule.getResource()) {
            case TOPIC -> action != Action.NO_ACTION && action != Action.UNRECOGNIZED;
            case GROUP -> action == Action.CONSUME || action == Action.ADMINISTER || action == Action.DESCRIBE;
            case TRANSACTIONAL_ID -> action == Action.PRODUCE || action == Action.DESCRIBE;
            case CLUSTER -> action == Action.ADMINISTER && rule.getPrefix().isEmpty();
            case NO_RESOURCE, UNRECOGNIZED -> false;
        };
        if (!meaningful) {
            throw new IllegalArgumentException(
                    "there is no such permission; topics take produce, create, consume, describe and administer, groups the last three, transactional ids produce and describe, and the cluster administer");
        }
        if (rule.getExact() || !Set.of("", ".", "..").contains(rule.getPrefix())) {
            var _ = rule.getResource() == Resource.TOPIC
                    ? Names.topic(rule.getPrefix())
                    : Names.anyGroup(rule.getPrefix());
        }
        return rule;
    }

    private static Quota checked(Quota quota) {
        if (quota.getProduce() < 0 || quota.getConsume() < 0) {
            throw new IllegalArgumentException("a quota cannot be negative; give 0 for no limit");
        }
        return Quota.newBuilder()
                .setProduce(quota.getProduce())
                .setConsume(quota.getConsume())
                .build();
    }
}

package io.keelmq.proto.wire;

import io.keelmq.proto.access.Rule;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.access.Rule.Resource;
import io.keelmq.proto.base.ProblemCode;
import java.util.List;
import java.util.Locale;

/** What one user may do. Rules only allow, and whoever administers the cluster may do everything. */
public final class Permissions {
    public static final Permissions ALL = new Permissions(
            "",
            List.of(Rule.newBuilder()
                    .setAction(Action.ADMINISTER)
                    .setResource(Resource.CLUSTER)
                    .build()));

    private final String user;
    private final List<Rule> rules;
    private final boolean administersCluster;

    public Permissions(String user, List<Rule> rules) {
        this.user = user;
        this.rules = rules;
        administersCluster = rules.stream()
                .anyMatch(rule -> rule.getResource() == Resource.CLUSTER && rule.getAction() == Action.ADMINISTER);
    }

    public List<Rule> rules() {
        return rules;
    }

    public boolean administersCluster() {
        return administersCluster;
    }

    public boolean allowsTopic(Action action, String topic) {
        return administersCluster || hasTopicRule(action, topic) || allowsDeadLetters(action, topic);
    }

    public boolean allowsGroup(Action action, String group) {
        return allows(Resource.GROUP, action, group);
    }

    public boolean usesTransactionalId(String id) {
        return allows(Resource.TRANSACTIONAL_ID, Action.PRODUCE, id);
    }

    public boolean seesTransactionalId(String id) {
        return usesTransactionalId(id) || allows(Resource.TRANSACTIONAL_ID, Action.DESCRIBE, id);
    }

    private boolean allows(Resource resource, Action action, String name) {
        for (Rule rule : rules) {
            if (rule.getResource() == resource
                    && rule.getAction() == action
                    && (rule.getExact() ? name.equals(rule.getPrefix()) : name.startsWith(rule.getPrefix()))) {
                return true;
            }
        }
        return administersCluster;
    }

    public boolean seesTopic(String topic) {
        return allowsTopic(Action.CONSUME, topic)
                || allowsTopic(Action.PRODUCE, topic)
                || mayCreate(topic)
                || hasTopicRule(Action.DESCRIBE, topic);
    }

    public boolean mayCreate(String topic) {
        return allowsTopic(Action.ADMINISTER, topic) || hasTopicRule(Action.CREATE, topic);
    }

    public boolean seesGroup(String group) {
        return usesGroup(group) || allowsGroup(Action.DESCRIBE, group);
    }

    private boolean usesGroup(String group) {
        return allowsGroup(Action.CONSUME, group) || allowsGroup(Action.ADMINISTER, group);
    }

    public void requireCluster() {
        if (!administersCluster) {
            throw denial("administer the cluster");
        }
    }

    public void requireTopic(Action action, String topic) {
        if (!allowsTopic(action, topic)) {
            throw topicDenial(action, topic);
        }
    }

    /** For every topic that has the prefix, or will have. */
    public void requirePrefix(Action action, String prefix) {
        List<Rule> prefixRules = rules.stream().filter(rule -> !rule.getExact()).toList();
        if (!new Permissions(user, prefixRules).allowsTopic(action, prefix)) {
            throw denial(verb(action) + " every topic that starts with " + Names.quote(prefix));
        }
    }

    /** A group's consumers make its dead-letter topic when they first need it. */
    public void requireCreation(String topic, int queues, boolean hasSettings) {
        if (topic.startsWith(RedriveTopic.PREFIX)) {
            throw ProblemException.permanent(
                    ProblemCode.BAD_REQUEST,
                    "topics that start with '" + RedriveTopic.PREFIX
                            + "' hold redriven dead letters; choose another name");
        }
        if (!mayCreate(topic) && (queues != 1 || hasSettings || !allowsDeadLetters(Action.PRODUCE, topic))) {
            requireTopic(Action.ADMINISTER, topic);
        }
    }

    public void requireGroup(Action action, String group) {
        if (!allowsGroup(action, group)) {
            throw denial(verb(action) + (action == Action.CONSUME ? " as" : "") + " group " + Names.quote(group));
        }
    }

    public void requireSightOfTopic(String topic) {
        if (!seesTopic(topic)) {
            throw denial("use topic " + Names.quote(topic));
        }
    }

    public void requireSightOfGroup(String group) {
        if (!seesGroup(group)) {
            throw denial("use group " + Names.quote(group));
        }
    }

    public ProblemException topicDenial(Action action, String topic) {
        return denial(verb(action) + " topic " + Names.quote(topic));
    }

    /** {@code what} completes "may not ...". */
    public ProblemException denial(String what) {
        return ProblemException.permanent(
                ProblemCode.PERMISSION_DENIED,
                (user.isEmpty() ? "this user" : "user " + Names.quote(user)) + " may not " + what
                        + "; an administrator can allow it with 'keelmq acl grant'");
    }

    /** A rule for {@code d} is not meant for everyone's dead letters, but one for all topics is. */
    private boolean hasTopicRule(Action action, String topic) {
        for (Rule rule : rules) {
            if (rule.getResource() == Resource.TOPIC
                    && rule.getAction() == action
                    && (rule.getExact()
                            ? topic.equals(rule.getPrefix())
                            : rule.getPrefix().isEmpty() || Names.prefixMatches(rule.getPrefix(), topic))) {
                return true;
            }
        }
        return false;
    }

    private boolean allowsDeadLetters(Action action, String topic) {
        RedriveTopic redrives = RedriveTopic.parse(topic);
        if (redrives != null) {
            return action == Action.CONSUME
                    ? usesGroup(redrives.group())
                    : allowsGroup(Action.ADMINISTER, redrives.group());
        }
        if (!topic.startsWith(Names.DEAD_LETTER_PREFIX)) {
            return false;
        }
        String group = topic.substring(Names.DEAD_LETTER_PREFIX.length());
        return action == Action.ADMINISTER ? allowsGroup(action, group) : usesGroup(group);
    }

    private static String verb(Action action) {
        return action == Action.PRODUCE ? "produce to" : action.name().toLowerCase(Locale.ROOT);
    }
}

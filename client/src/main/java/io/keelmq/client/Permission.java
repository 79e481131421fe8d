package io.keelmq.client;

import static java.util.Objects.requireNonNull;

/**
 * Leave to do one thing with a topic or a group, or with all whose names start alike.
 *
 * @param prefix one name, such as {@code shop}; or a prefix, if it ends in {@code *} or in one of the separators
 *     {@code .}, {@code -} and {@code _}; or empty for all names, and for the cluster
 */
public record Permission(Action action, Resource resource, String prefix) {
    /** Groups are not produced to, only topics are created, and the cluster is only administered. */
    public enum Action {
        PRODUCE,
        CONSUME,
        /** It includes neither of those two. */
        ADMINISTER,
        /** To see that it exists, and its offsets. Every other action includes this. */
        DESCRIBE,
        /** To make a topic, but not to change or delete it. {@link #ADMINISTER} includes this. */
        CREATE
    }

    /** What a permission is about. */
    public enum Resource {
        TOPIC,
        GROUP,
        CLUSTER,
        /** Of Kafka's producers. The SDK's transactions need only the permissions for what they send and consume. */
        TRANSACTIONAL_ID
    }

    public Permission {
        requireNonNull(action, "action");
        requireNonNull(resource, "resource");
        requireNonNull(prefix, "prefix");
        // So that "shop.*" and "shop." are one permission, as are "*" and "".
        if (prefix.matches("(.*[._-])?\\*")) {
            prefix = prefix.substring(0, prefix.length() - 1);
        }
    }

    /** Whether it is about one name only. */
    public boolean isExact() {
        return !prefix.matches("|.*[*._-]");
    }

    public static Permission topics(Action action, String prefix) {
        return new Permission(action, Resource.TOPIC, prefix);
    }

    /** It covers the groups' dead-letter topics too. */
    public static Permission groups(Action action, String prefix) {
        return new Permission(action, Resource.GROUP, prefix);
    }

    /** The action is {@code PRODUCE} or {@code DESCRIBE}. */
    public static Permission transactionalIds(Action action, String prefix) {
        return new Permission(action, Resource.TRANSACTIONAL_ID, prefix);
    }

    /** Everything, users and elections included. */
    public static Permission cluster() {
        return new Permission(Action.ADMINISTER, Resource.CLUSTER, "");
    }
}

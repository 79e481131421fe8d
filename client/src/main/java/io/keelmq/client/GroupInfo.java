package io.keelmq.client;

import java.util.List;

/**
 * A consumer group in brief.
 *
 * @param name the group's name
 * @param members how many members it has now
 * @param topics the topics it subscribes to by name
 * @param prefixes the prefixes it subscribes to
 * @param tags its filter; empty if it takes every message
 * @param kafka whether it is a group of Kafka's clients
 */
public record GroupInfo(
        String name, int members, List<String> topics, List<String> prefixes, List<String> tags, boolean kafka) {
    /** A group of the SDK. */
    public GroupInfo(String name, int members, List<String> topics, List<String> prefixes, List<String> tags) {
        this(name, members, topics, prefixes, tags, false);
    }

    public GroupInfo {
        topics = List.copyOf(topics);
        prefixes = List.copyOf(prefixes);
        tags = List.copyOf(tags);
    }
}

package io.keelmq.broker.kafka.admin;

import io.keelmq.proto.base.Topic;
import io.keelmq.proto.base.TopicRetention;
import io.keelmq.proto.control.TopicSpec;
import io.keelmq.proto.wire.Names;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Translates between a topic's settings, as Kafka's clients name them, and its retention.
 *
 * @param shardAgeMillis and {@code maxBatchBytes} are this broker's, for topics that set none
 */
public record TopicSettings(long shardAgeMillis, int maxBatchBytes) {
    private static final String POLICY = "cleanup.policy";
    private static final String AGE = "retention.ms";
    private static final String BYTES = "retention.bytes";
    private static final String MAX_BATCH = "max.message.bytes";
    private static final String MIN_IN_SYNC = "min.insync.replicas";
    private static final String TIMESTAMP_TYPE = "message.timestamp.type";

    /** Those that are enforced, and then those that only tune Kafka's own storage. The latter are kept and told back. */
    static final ConfigDef KNOWN = known();

    /** What Produce needs of a topic. */
    public record ForProduce(int maxBatchBytes, int minInSync, boolean stampsTime) {}

    private static ConfigDef known() {
        ConfigDef known = new ConfigDef();
        define(known, ConfigDef.Type.LIST, ConfigDef.ValidList.in("delete", "compact"), POLICY);
        define(known, ConfigDef.Type.LONG, ConfigDef.Range.atLeast(-1), AGE, BYTES);
        define(known, ConfigDef.Type.INT, ConfigDef.Range.atLeast(0), MAX_BATCH);
        define(known, ConfigDef.Type.INT, ConfigDef.Range.atLeast(1), MIN_IN_SYNC);
        define(known, ConfigDef.Type.STRING, ConfigDef.ValidString.in("CreateTime", "LogAppendTime"), TIMESTAMP_TYPE);
        define(
                known,
                ConfigDef.Type.STRING,
                ConfigDef.ValidString.in("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
                "compression.type");
        define(
                known,
                ConfigDef.Type.INT,
                null,
                "segment.bytes",
                "segment.index.bytes",
                "index.interval.bytes",
                "compression.gzip.level",
                "compression.lz4.level",
                "compression.zstd.level");
        define(
                known,
                ConfigDef.Type.LONG,
                null,
                "segment.ms",
                "segment.jitter.ms",
                "flush.messages",
                "flush.ms",
                "file.delete.delay.ms",
                "delete.retention.ms",
                "min.compaction.lag.ms",
                "max.compaction.lag.ms",
                "message.timestamp.before.max.ms",
                "message.timestamp.after.max.ms",
                "message.timestamp.difference.max.ms",
                "local.retention.ms",
                "local.retention.bytes");
        define(known, ConfigDef.Type.DOUBLE, ConfigDef.Range.between(0, 1), "min.cleanable.dirty.ratio");
        define(
                known,
                ConfigDef.Type.BOOLEAN,
                null,
                "preallocate",
                "unclean.leader.election.enable",
                "message.downconversion.enable",
                "remote.storage.enable",
                "remote.log.copy.disable",
                "errors.deadletterqueue.group.enable",
                "remote.log.delete.on.disable");
        define(known, ConfigDef.Type.STRING, null, "message.format.version");
        define(
                known,
                ConfigDef.Type.LIST,
                null,
                "leader.replication.throttled.replicas",
                "follower.replication.throttled.replicas");
        return known;
    }

    private static void define(
            ConfigDef known, ConfigDef.Type type, ConfigDef.@Nullable Validator validator, String... keys) {
        for (String key : keys) {
            known.define(key, type, ConfigDef.NO_DEFAULT_VALUE, validator, ConfigDef.Importance.LOW, "");
        }
    }

    public static ForProduce forProduce(Topic topic) {
        return new ForProduce(
                number(topic, MAX_BATCH, Integer.MAX_VALUE),
                number(topic, MIN_IN_SYNC, 1),
                topic.getSettingsOrDefault(TIMESTAMP_TYPE, "").equals("LogAppendTime"));
    }

    /** Whether messages may go for their age, their size or on request. */
    public static boolean deletes(Topic topic) {
        return own(topic).getOrDefault(POLICY, "delete").contains("delete");
    }

    /** Kafka's number for where a value comes from: the topic, or the defaults. */
    static byte source(boolean isOwn) {
        return (byte) (isOwn ? 1 : 5);
    }

    /** A topic's own settings, and the defaults of the enforced ones that it lacks. */
    Map<String, String> describe(Map<String, String> own) {
        Map<String, String> all = new TreeMap<>(defaults());
        all.putAll(own);
        return all;
    }

    Map<String, String> defaults() {
        return Map.of(
                POLICY,
                "delete",
                AGE,
                String.valueOf(shardAgeMillis),
                BYTES,
                "-1",
                MAX_BATCH,
                String.valueOf(maxBatchBytes),
                MIN_IN_SYNC,
                "1",
                TIMESTAMP_TYPE,
                "CreateTime");
    }

    /** What has been set on a topic, by either kind of client. */
    static Map<String, String> own(Topic topic) {
        Map<String, String> own = new TreeMap<>(topic.getSettingsMap());
        own.keySet().retainAll(KNOWN.names());
        TopicRetention retention = topic.getRetention();
        if (!own.containsKey(POLICY) && retention.getAgeMillis() > 0) {
            own.putIfAbsent(
                    AGE, retention.getAgeMillis() == Long.MAX_VALUE ? "-1" : String.valueOf(retention.getAgeMillis()));
        }
        if (retention.getMaxBytes() > 0) {
            own.putIfAbsent(BYTES, String.valueOf(Math.ceilDiv(retention.getMaxBytes(), topic.getQueues())));
        }
        if (retention.getCompact() && !own.containsKey(POLICY)) {
            boolean expires = retention.getMaxBytes() > 0
                    || (retention.getAgeMillis() > 0 && retention.getAgeMillis() < Long.MAX_VALUE);
            own.put(POLICY, expires ? "compact,delete" : "compact");
            if (expires) {
                own.putIfAbsent(AGE, "-1");
            }
        }
        return own;
    }

    /**
     * A topic with these settings in place of its own. What was set natively of its retention stays unless they change it, since Kafka's
     * would drop unread messages too.
     *
     * @throws ApiException if one is unknown or has a bad value
     */
    TopicSpec apply(Topic before, Map<String, String> wanted) {
        Map<String, String> settings = new TreeMap<>();
        wanted.forEach((key, value) -> settings.put(key, checked(key, value)));
        TopicSpec.Builder spec =
                TopicSpec.newBuilder().setName(before.getName()).setQueues(before.getQueues());
        Map<String, String> own = own(before);
        List<String> ofRetention = List.of(POLICY, AGE, BYTES);
        if (ofRetention.stream().allMatch(key -> Objects.equals(own.get(key), settings.get(key)))) {
            settings.keySet().removeIf(key -> ofRetention.contains(key) && !before.containsSettings(key));
            return spec.putAllSettings(settings)
                    .setRetention(before.getRetention())
                    .build();
        }
        TopicRetention.Builder retention = retentionOf(settings, before.getQueues());
        if (Objects.equals(own.get(AGE), settings.get(AGE))
                && !before.getRetention().getDropUnread()
                && deletes(before)) {
            retention.clearDropUnread();
        }
        if (Objects.equals(own.get(BYTES), settings.get(BYTES))
                && before.getRetention().getMaxBytes() > 0
                && retention.getMaxBytes() > 0) {
            retention
                    .setMaxBytes(before.getRetention().getMaxBytes())
                    .setPerQueue(before.getRetention().getPerQueue());
            settings.keySet().removeIf(key -> key.equals(BYTES) && !before.containsSettings(BYTES));
        }
        return spec.putAllSettings(settings).setRetention(retention).build();
    }

    private TopicRetention.Builder retentionOf(Map<String, String> settings, int queues) {
        String policy = settings.getOrDefault(POLICY, "delete");
        TopicRetention.Builder retention = TopicRetention.newBuilder().setCompact(policy.contains("compact"));
        if (!policy.contains("delete")) {
            return retention.setAgeMillis(policy.isEmpty() ? Long.MAX_VALUE : 0);
        }
        if (settings.get(AGE) instanceof String age) {
            long millis = Long.parseLong(age);
            retention
                    .setAgeMillis(millis < 0 ? Long.MAX_VALUE : Math.max(1, millis))
                    .setDropUnread(millis >= 0);
        } else if (retention.getCompact()) {
            retention.setAgeMillis(shardAgeMillis);
        }
        long bytes = Long.parseLong(settings.getOrDefault(BYTES, "-1"));
        return retention
                .setMaxBytes(bytes < 0 ? 0 : (long) Math.max(1, (double) bytes * queues))
                .setPerQueue(bytes >= 0);
    }

    /** The value as Kafka would tell it back. */
    private static String checked(String key, @Nullable String value) {
        ConfigDef.ConfigKey known = KNOWN.configKeys().get(key);
        if (known == null || value == null) {
            throw Errors.INVALID_CONFIG.exception(
                    known == null
                            ? "Unknown topic config name: " + Names.quote(key)
                            : "topic config " + key + " has no value");
        }
        try {
            Object parsed = ConfigDef.parseType(key, value, known.type);
            if (known.validator != null) {
                known.validator.ensureValid(key, parsed);
            }
            return ConfigDef.convertToString(parsed, known.type);
        } catch (ConfigException e) {
            throw Errors.INVALID_CONFIG.exception(e.getMessage());
        }
    }

    /** Only a client that goes round the SDK can have stored a value that is no number. */
    private static int number(Topic topic, String key, int otherwise) {
        String value = topic.getSettingsOrDefault(key, "");
        return value.isEmpty() || !value.matches("[0-9]{1,10}")
                ? otherwise
                : Math.clamp(Long.parseLong(value), 0, Integer.MAX_VALUE);
    }
}

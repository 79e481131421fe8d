package io.keelmq.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;

/** Turns answers into JSON, rids it of what differs between any two clusters, and finds what still differs. */
final class Answers {
    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    /** Numbers that are a cluster's own choice, unless they are negative, which says "none". */
    private static final Set<String> CHOSEN_NUMBERS = Set.of(
            "nodeId",
            "brokerId",
            "leaderId",
            "controllerId",
            "replicaNodes",
            "isrNodes",
            "port",
            "leaderEpoch",
            "finalizedFeaturesEpoch",
            "producerId",
            "logAppendTimeMs",
            "lastTimestamp",
            "totalBytes",
            "usableBytes");

    /** The same, but 0 says "none" too. */
    private static final Set<String> CHOSEN_POSITIVES = Set.of("sessionId", "partitionSize");

    /** Texts that are a cluster's own choice, unless they are empty. */
    private static final Set<String> CHOSEN_TEXTS =
            Set.of("clusterId", "topicId", "memberId", "leader", "clientHost", "logDir");

    /** Written for people. */
    private static final Set<String> PROSE = Set.of("errorMessage", "documentation");

    /** The fields that say what an element of a list is about. Lists are compared by these, in any order. */
    private static final List<String> IDENTITY = List.of(
            "name",
            "topic",
            "topicName",
            "resourceName",
            "groupId",
            "memberId",
            "key",
            "apiKey",
            "partitionIndex",
            "partition",
            "index",
            "principal",
            "operation");

    private Answers() {}

    /** The fields that this version has. */
    static JsonNode toJson(ApiMessage answer, int version) {
        try {
            JsonNode json = (JsonNode) Class.forName(answer.getClass().getName() + "JsonConverter")
                    .getMethod("write", answer.getClass(), short.class)
                    .invoke(null, answer, (short) version);
            if (answer instanceof FetchResponseData fetch) {
                addBatches(fetch, json);
            }
            return json;
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("cannot write " + answer + " as JSON", e);
        }
    }

    /** A text that the script has kept is replaced by its name, so that members and topics can be told apart. */
    static JsonNode normalise(JsonNode answer, Map<String, String> kept) {
        return normalise("", answer, kept);
    }

    /** Each difference as {@code PATH | KAFKA'S | KEELMQ'S}. */
    static List<String> differences(String path, JsonNode kafka, JsonNode keelmq) {
        if (!kafka.isObject() || !keelmq.isObject()) {
            return kafka.equals(keelmq) ? List.of() : List.of(line(path, brief(kafka), brief(keelmq)));
        }
        List<String> differences = new ArrayList<>();
        List<String> onlyKafka = fieldsOnlyIn(kafka, keelmq);
        List<String> onlyKeelmq = fieldsOnlyIn(keelmq, kafka);
        if (!onlyKafka.isEmpty() || !onlyKeelmq.isEmpty()) {
            differences.add(line(path, "alone has " + onlyKafka, "alone has " + onlyKeelmq));
        }
        kafka.forEachEntry((name, value) -> {
            if (keelmq.has(name)) {
                differences.addAll(differences(path + "/" + name, value, keelmq.get(name)));
            }
        });
        return differences;
    }

    private static JsonNode normalise(String field, JsonNode value, Map<String, String> kept) {
        if (value.isObject()) {
            ObjectNode object = NODES.objectNode();
            value.forEachEntry((name, child) -> object.set(name, normalise(name, child, kept)));
            return object.without(PROSE);
        } else if (value.isArray()) {
            return byIdentity(value.valueStream()
                    .map(element -> normalise(field, element, kept))
                    .toList());
        } else if (value.isBinary()) {
            return TextNode.valueOf(new String(Base64.getDecoder().decode(value.asText()), UTF_8));
        }
        for (Map.Entry<String, String> variable : kept.entrySet()) {
            if (isChosenText(field, value) && variable.getValue().equals(value.asText())) {
                return TextNode.valueOf("<" + variable.getKey() + ">");
            }
        }
        boolean chosen = isChosenText(field, value)
                || (field.equals("host") && value.asText().equals("127.0.0.1"))
                || (CHOSEN_NUMBERS.contains(field) && value.asLong() >= 0)
                || (CHOSEN_POSITIVES.contains(field) && value.asLong() > 0);
        return chosen ? TextNode.valueOf("<some>") : value;
    }

    private static boolean isChosenText(String field, JsonNode value) {
        return CHOSEN_TEXTS.contains(field)
                && value.isTextual()
                && !value.asText().isEmpty()
                && !value.asText().equals(Uuid.ZERO_UUID.toString());
    }

    /** An element with no identity goes by its value if it is plain, and otherwise by its place. */
    private static ObjectNode byIdentity(List<JsonNode> elements) {
        Map<String, JsonNode> sorted = new TreeMap<>();
        for (JsonNode element : elements) {
            String identity = element.isValueNode()
                    ? element.asText()
                    : IDENTITY.stream()
                            .filter(element::has)
                            .map(name -> element.get(name).asText())
                            .collect(Collectors.joining(":"));
            sorted.put(
                    identity.isEmpty() || sorted.containsKey(identity) ? identity + "#" + sorted.size() : identity,
                    element);
        }
        return NODES.objectNode().setAll(sorted);
    }

    /** Kafka's converter leaves the records out. */
    private static void addBatches(FetchResponseData fetch, JsonNode json) {
        Iterator<JsonNode> partitions = json.findParents("records").iterator();
        fetch.responses().stream().flatMap(topic -> topic.partitions().stream()).forEach(partition -> {
            var node = (ObjectNode) partitions.next();
            if (partition.records() instanceof MemoryRecords records) {
                node.set("records", batches(records));
            }
        });
    }

    private static JsonNode batches(MemoryRecords all) {
        ObjectNode batches = NODES.objectNode();
        for (RecordBatch batch : all.batches()) {
            ArrayNode records = batches.putObject(batch.baseOffset() + "-" + batch.lastOffset())
                    .put("valid", batch.isValid())
                    .put("codec", batch.compressionType().name)
                    .put("timestampType", batch.timestampType().name)
                    .put("sequence", batch.baseSequence())
                    .putArray("records");
            boolean producersTime = batch.timestampType() == TimestampType.CREATE_TIME;
            batch.forEach(record -> records.add("%d bytes at offset %d and time %s"
                    .formatted(record.valueSize(), record.offset(), producersTime ? record.timestamp() : "<some>")));
        }
        return batches;
    }

    private static List<String> fieldsOnlyIn(JsonNode one, JsonNode other) {
        return one.propertyStream()
                .map(Map.Entry::getKey)
                .filter(name -> !other.has(name))
                .toList();
    }

    private static String brief(JsonNode value) {
        return value.isObject() && !value.isEmpty() ? "{...}" : value.toString();
    }

    private static String line(String path, String kafka, String keelmq) {
        return (path.isEmpty() ? "/" : path) + " | " + kafka + " | " + keelmq;
    }
}

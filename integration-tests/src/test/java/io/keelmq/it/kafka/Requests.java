package io.keelmq.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.record.internal.BaseRecords;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Makes Kafka's generated requests from JSON that names only the fields that are not to have their defaults. */
final class Requests {
    private static final ObjectMapper JSON = new ObjectMapper();

    private Requests() {}

    /** The API has the name that the protocol gives it, such as {@code ListOffsets}. */
    static ApiMessage of(String api, JsonNode fields) {
        ApiKeys key = Stream.of(ApiKeys.values())
                .filter(candidate -> candidate.name.equals(api))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no API " + api));
        try {
            return fill(key.messageType.newRequest(), fields);
        } catch (ReflectiveOperationException e) {
            throw new IllegalArgumentException("cannot make a request of " + fields, e);
        }
    }

    private static <T> T fill(T message, JsonNode fields) throws ReflectiveOperationException {
        for (Map.Entry<String, JsonNode> field : fields.properties()) {
            Method setter = Stream.of(message.getClass().getMethods())
                    .filter(method -> method.getName().equalsIgnoreCase("set" + field.getKey()))
                    .findFirst()
                    .orElseThrow(() -> new NoSuchFieldException(field.getKey()));
            setter.invoke(message, convert(field.getValue(), setter.getGenericParameterTypes()[0]));
        }
        return message;
    }

    private static Object convert(JsonNode value, Type type) throws ReflectiveOperationException {
        if (value.isNull()) {
            return null;
        } else if (type == Uuid.class) {
            return Uuid.fromString(value.asText());
        } else if (type == byte[].class) {
            return value.asText().getBytes(UTF_8);
        } else if (type == BaseRecords.class) {
            return batch(value);
        } else if (type instanceof ParameterizedType list) {
            return addAll(new ArrayList<>(), value, list);
        }
        Class<?> plain = (Class<?>) type;
        if (value.isValueNode()) {
            return JSON.convertValue(value, plain);
        }
        Object made = plain.getConstructor().newInstance();
        return made instanceof Collection<?> keyed
                ? addAll(keyed, value, (ParameterizedType) plain.getGenericSuperclass())
                : fill(made, value);
    }

    @SuppressWarnings("unchecked")
    private static Object addAll(Collection<?> collection, JsonNode elements, ParameterizedType type)
            throws ReflectiveOperationException {
        for (JsonNode element : elements) {
            ((Collection<Object>) collection).add(convert(element, type.getActualTypeArguments()[0]));
        }
        return collection;
    }

    /** One batch, with a record for each of {@code times}. The script's head describes the other fields. */
    private static MemoryRecords batch(JsonNode fields) {
        byte[] value = "v".repeat(fields.path("bytes").asInt(1)).getBytes(UTF_8);
        byte[] key = fields.has("keyless") ? null : "k".getBytes(UTF_8);
        MemoryRecords batch = MemoryRecords.withIdempotentRecords(
                Compression.of(fields.path("codec").asText("none")).build(),
                fields.path("producer").asLong(-1),
                (short) fields.path("epoch").asInt(-1),
                fields.path("sequence").asInt(-1),
                fields.get("times")
                        .valueStream()
                        .map(time -> new SimpleRecord(time.asLong(), key, value))
                        .toArray(SimpleRecord[]::new));
        if (fields.has("corrupt")) {
            batch.buffer().put(batch.sizeInBytes() - 2, (byte) '?');
        }
        return batch;
    }
}

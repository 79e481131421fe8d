package io.keelmq.client.internal.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.BatchHandler;
import io.keelmq.client.Message;
import io.keelmq.client.ReceivedMessage;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Observations with OpenTelemetry's names for messaging. The registry's tracer decides which headers carry a trace. It is
 * loaded only when the user gives a registry.
 */
public final class MicrometerTracing implements Tracing {
    private final ObservationRegistry registry;

    private MicrometerTracing(ObservationRegistry registry) {
        this.registry = registry;
    }

    public static Tracing of(ObservationRegistry registry) {
        return new MicrometerTracing(registry);
    }

    @Override
    public Send beginSend(Message message) {
        if (registry.isNoop()) {
            return new Send(message, failure -> {});
        }
        Map<String, String> headers = new HashMap<>();
        SenderContext<Map<String, String>> context =
                new SenderContext<>((carrier, name, value) -> headers.put(name, value), Kind.PRODUCER);
        context.setCarrier(headers);
        Observation observation = describe(
                        Observation.createNotStarted("keelmq.client.send", () -> context, registry),
                        "send",
                        message.topic())
                .start();
        Message.Builder traced = message.toBuilder();
        headers.forEach(traced::header);
        return new Send(traced.build(), failure -> {
            if (failure != null) {
                observation.error(failure);
            }
            observation.stop();
        });
    }

    @Override
    public BatchHandler around(String group, BatchHandler handler) {
        return messages -> {
            if (registry.isNoop()) {
                handler.handle(messages);
                return;
            }
            ReceivedMessage first = messages.get(0);
            ReceiverContext<ReceivedMessage> context = new ReceiverContext<>(MicrometerTracing::header, Kind.CONSUMER);
            context.setCarrier(first);
            Observation.CheckedRunnable<Exception> call = () -> handler.handle(messages);
            describe(
                            Observation.createNotStarted("keelmq.client.process", () -> context, registry),
                            "process",
                            first.topic())
                    .lowCardinalityKeyValue("messaging.consumer.group.name", group)
                    .highCardinalityKeyValue("messaging.destination.partition.id", Integer.toString(first.queue()))
                    .highCardinalityKeyValue("messaging.batch.message_count", Integer.toString(messages.size()))
                    .highCardinalityKeyValue("messaging.keelmq.offset", Long.toString(first.offset()))
                    .highCardinalityKeyValue("messaging.keelmq.attempt", Integer.toString(first.attempt()))
                    .observeChecked(call);
        };
    }

    /** The topic is no tag of a metric, since there may be very many. */
    private static Observation describe(Observation observation, String operation, String topic) {
        return observation
                .contextualName(operation + " " + topic)
                .lowCardinalityKeyValue("messaging.system", "keelmq")
                .lowCardinalityKeyValue("messaging.operation.type", operation)
                .highCardinalityKeyValue("messaging.destination.name", topic);
    }

    private static @Nullable String header(ReceivedMessage message, String name) {
        byte[] value = message.headers().get(name);
        return value == null ? null : new String(value, UTF_8);
    }
}

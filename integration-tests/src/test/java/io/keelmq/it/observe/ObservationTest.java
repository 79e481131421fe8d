package io.keelmq.it.observe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Transaction;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.schedule.Inbox;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.observation.transport.SenderContext;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The SDK's side of an observation. SpringStarterTest follows whole traces with OpenTelemetry. */
class ObservationTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(shape -> shape.shards(1).replicas(1));

    @Test
    void onlyAnObservedSendGainsHeadersAndItsFailureStillCountsAsUnseen() {
        List<Throwable> errors = new CopyOnWriteArrayList<>();
        ObservationRegistry registry = ObservationRegistry.create();
        registry.observationConfig().observationHandler(new ObservationHandler<SenderContext<Object>>() {
            @Override
            public boolean supportsContext(Observation.Context context) {
                return context instanceof SenderContext;
            }

            @Override
            public void onStart(SenderContext<Object> context) {
                context.getSetter().set(context.getCarrier(), "traceparent", "the trace");
            }

            @Override
            public void onError(SenderContext<Object> context) {
                errors.add(context.getError());
            }
        });
        CLUSTER.client().admin().createTopic("orders", 1);
        Message order = Message.to("orders").body("order").build();
        try (KeelClient observed = KeelClient.builder(CLUSTER.nameserverAddress())
                        .observationRegistry(registry)
                        .connect();
                Producer plain = CLUSTER.client().producer().build();
                Inbox inbox = new Inbox(CLUSTER.client(), "orders")) {
            Producer producer = observed.producer().build();
            plain.send(order).join();
            producer.send(order).join();
            var _ = producer.send(Message.to("absent").build());

            assertThatThrownBy(producer::flush)
                    .isInstanceOf(KeelException.class)
                    .hasMessageContaining("absent");
            assertThat(errors).singleElement().asString().contains("absent");
            inbox.take(2);
            assertThat(inbox.messages)
                    .extracting(message -> message.headers().containsKey("traceparent"))
                    .containsExactly(false, true);

            try (Transaction transaction = producer.beginTransaction()) {
                transaction.send(order);
                transaction.commit();
            }
            assertThat(CLUSTER.client()
                            .admin()
                            .getMessage("orders", 0, 2)
                            .orElseThrow()
                            .headers())
                    .containsKey("traceparent");
        }
    }
}

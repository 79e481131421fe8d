package shop;

import io.keelmq.client.KeelException;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.spring.KeelListener;
import io.keelmq.spring.KeelListeners;
import io.keelmq.spring.KeelTemplate;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.opentelemetry.sdk.testing.exporter.InMemorySpanExporter;
import io.opentelemetry.sdk.trace.data.SpanData;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Collectors;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;

/** The application that SpringStarterTest runs on each version of Boot. It prints what it sees, after "shop: ". */
@SpringBootApplication
public class Shop {
    record Order(String id, int cents) {}

    private static final CountDownLatch LAST_ORDER = new CountDownLatch(1);

    private final KeelTemplate keel;
    private final KeelListeners listeners;

    Shop(KeelTemplate keel, KeelListeners listeners) {
        this.keel = keel;
        this.listeners = listeners;
    }

    @Bean
    static InMemorySpanExporter spans() {
        return InMemorySpanExporter.create();
    }

    @KeelListener(topics = "${shop.topic}", group = "billing")
    void charge(Order order, ReceivedMessage message) throws Exception {
        if (order.id().equals("last")) {
            LAST_ORDER.countDown();
            await(() -> !listeners.isRunning());
        } else if (message.attempt() == 1) {
            throw new IllegalStateException("the bank is down");
        }
        Object unused = keel.send("invoices", order.id(), order.id() + " costs " + order.cents());
    }

    @KeelListener(topics = "invoices", group = "mail")
    void mail(List<ReceivedMessage> invoices) {}

    public static void main(String[] arguments) throws Exception {
        try (ConfigurableApplicationContext context = SpringApplication.run(Shop.class, arguments)) {
            KeelTemplate keel = context.getBean(KeelTemplate.class);
            String topic = context.getBean(Environment.class).getRequiredProperty("shop.topic");
            try {
                keel.send(topic, "too soon").join();
            } catch (KeelException e) {
                say("a send throws " + e.getClass().getSimpleName());
            }
            say("started, and is " + health(context).substring(0, 4));
            await(() -> health(context).startsWith("UP"));

            keel.send(topic, "not JSON").join();
            Observation.createNotStarted("checkout", context.getBean(ObservationRegistry.class))
                    .observe(() -> keel.send(keel.message(topic, new Order("o-17", 250))
                                    .deliverAfter(Duration.ofMillis(200))
                                    .build())
                            .join());
            InMemorySpanExporter spans = context.getBean(InMemorySpanExporter.class);
            await(() -> spans.getFinishedSpanItems().stream()
                    .filter(span -> span.getName().equals("checkout"))
                    .anyMatch(root -> count(root, spans.getFinishedSpanItems()) >= 6));
            spans.getFinishedSpanItems().stream()
                    .filter(span -> span.getName().equals("checkout"))
                    .forEach(root -> say(tree(root, spans.getFinishedSpanItems())));
            say("counts sends: "
                    + !context.getBean(MeterRegistry.class)
                            .find("keelmq.client.send.messages")
                            .meters()
                            .isEmpty());

            Object unused = keel.send(topic, new Order("last", 1));
            LAST_ORDER.await();
        }
        say("stopped");
    }

    private static List<SpanData> children(SpanData parent, List<SpanData> all) {
        return all.stream()
                .filter(span -> span.getTraceId().equals(parent.getTraceId())
                        && span.getParentSpanId().equals(parent.getSpanId()))
                .toList();
    }

    private static int count(SpanData root, List<SpanData> all) {
        return 1
                + children(root, all).stream()
                        .mapToInt(child -> count(child, all))
                        .sum();
    }

    private static String tree(SpanData root, List<SpanData> all) {
        return root.getKind() + " " + root.getName() + (root.getEvents().isEmpty() ? "" : " failed")
                + children(root, all).stream()
                        .map(child -> " (" + tree(child, all) + ")")
                        .collect(Collectors.joining());
    }

    /** By reflection, since the indicator's type differs between the versions. */
    private static String health(ConfigurableApplicationContext context) throws ReflectiveOperationException {
        Object indicator = context.getBean("keelmqHealthIndicator");
        return indicator
                .getClass()
                .getInterfaces()[0]
                .getMethod("health")
                .invoke(indicator)
                .toString();
    }

    /** The test ends this process if it waits for too long. */
    private static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(20);
        }
    }

    private static void say(String line) {
        System.out.println("shop: " + line);
    }
}

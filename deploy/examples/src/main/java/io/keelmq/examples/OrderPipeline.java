package io.keelmq.examples;

import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * A shop places orders, billing charges them, and shipping sends off those that are paid. One charge fails once and is
 * retried. Another always fails, and ends as a dead letter without holding up the rest.
 */
public final class OrderPipeline {
    private static final List<String> CARDS = List.of("good", "declined", "slow", "good", "good");
    private static final int PAYABLE = 4;

    private OrderPipeline() {}

    public static void main(String[] arguments) throws InterruptedException {
        String run = Long.toString(System.currentTimeMillis());
        String orders = "orders-" + run;
        String billing = "billing-" + run;
        String shipping = "shipping-" + run;

        try (KeelClient keel = KeelClient.connect(arguments.length > 0 ? arguments[0] : "localhost:9876")) {
            keel.admin().createTopic(orders, 1);
            Producer producer = keel.producer().build();
            CountDownLatch shipped = new CountDownLatch(PAYABLE);

            try (Consumer biller = keel.consumer(billing)
                            .subscribe(orders)
                            .tags("placed")
                            .maxAttempts(3)
                            .retryBackoff(Duration.ofMillis(50), Duration.ofSeconds(1))
                            .start(order -> bill(order, producer));
                    Consumer shipper = keel.consumer(shipping)
                            .subscribe(orders)
                            .tags("paid")
                            .start(order -> {
                                System.out.println("shipped " + order.keyText());
                                shipped.countDown();
                            })) {
                place(orders, producer);
                if (!shipped.await(1, TimeUnit.MINUTES)) {
                    throw new IllegalStateException(shipped.getCount() + " orders were not shipped");
                }
            }

            for (DeadLetter letter : keel.admin().deadLetters(billing, 10)) {
                System.out.println("gave up on " + letter.message().keyText() + ": " + letter.error());
            }
            List.of(billing, shipping).forEach(keel.admin()::deleteGroup);
            List.of(orders, "dlq." + billing).forEach(keel.admin()::deleteTopic);
        }
    }

    private static void place(String orders, Producer producer) {
        for (int i = 0; i < CARDS.size(); i++) {
            // The key keeps one order's events in sequence. Once the future completes, the order is safely stored.
            Message placed = Message.to(orders)
                    .key("o-" + i)
                    .tag("placed")
                    .body(CARDS.get(i))
                    .build();
            producer.send(placed).join();
        }
    }

    /** Returning marks the order as handled, so this waits for its own send first. Throwing has it tried again. */
    private static void bill(ReceivedMessage order, Producer producer) throws IOException {
        if (order.bodyText().equals("declined")) {
            throw new IOException("the card was declined");
        }
        if (order.bodyText().equals("slow") && order.attempt() == 1) {
            throw new IOException("the bank did not answer");
        }
        byte[] key = Objects.requireNonNull(order.key());
        producer.send(Message.to(order.topic()).key(key).tag("paid").build()).join();
    }
}

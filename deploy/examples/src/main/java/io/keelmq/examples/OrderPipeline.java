package io.keelmq.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.Consumer;
import io.keelmq.client.DeadLetter;
import io.keelmq.client.DeadLetterException;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeyMatch;
import io.keelmq.client.Message;
import io.keelmq.client.MessageHandler;
import io.keelmq.client.PreparedResolver;
import io.keelmq.client.PreparedResolver.Decision;
import io.keelmq.client.Producer;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Schedules;
import io.keelmq.client.Transaction;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * A shop places orders, billing charges them, and shipping sends off those that are paid. An order is published only if
 * the shop's database has it, is marked as paid exactly once, and expires unless it is shipped in time. A step that fails
 * is tried again until it succeeds, and the key's later orders wait for it. In {@link #main} one charge fails once, and
 * another is declined for good, becomes a dead letter and expires.
 */
public final class OrderPipeline {
    private static final List<String> CARDS = List.of("good", "declined", "slow", "good", "good");
    private static final String DECLINED = "o-1";

    private OrderPipeline() {}

    public static void main(String[] arguments) throws InterruptedException {
        String run = Long.toString(System.currentTimeMillis());
        String orders = "orders-" + run;
        String billing = "billing-" + run;
        String shipping = "shipping-" + run;
        String expiry = "expiry-" + run;
        Set<String> database = ConcurrentHashMap.newKeySet();
        try (KeelClient keel = KeelClient.connect(arguments.length > 0 ? arguments[0] : "localhost:9876")) {
            keel.admin().createTopic(orders, 1);
            Producer producer = keel.producer().build();
            Schedules schedules = keel.schedules();
            CountDownLatch settled = new CountDownLatch(CARDS.size());
            // The resolver decides for a shop that has died between its database's commit and its own.
            try (PreparedResolver.Registration resolver = schedules.resolvePrepared(
                            orders,
                            Duration.ofMinutes(1),
                            (id, order) -> database.contains(id) ? Decision.COMMIT : Decision.ROLL_BACK);
                    Consumer biller =
                            startBilling(keel.consumer(billing).subscribe(orders), producer, OrderPipeline::charge);
                    Consumer shipper = startShipping(keel.consumer(shipping).subscribe(orders), order -> {
                        schedules.cancel(orders, "expire-" + order.keyText());
                        System.out.println("shipped " + order.keyText());
                        settled.countDown();
                    });
                    Consumer expirer = keel.consumer(expiry)
                            .subscribe(orders)
                            .tags("expired")
                            .start(order -> {
                                System.out.println("expired " + order.keyText());
                                settled.countDown();
                            })) {
                for (int i = 0; i < CARDS.size(); i++) {
                    String key = "o-" + i;
                    producer.send(Message.to(orders)
                                    .key(key)
                                    .tag("expired")
                                    .deliverAfter(Duration.ofMinutes(30))
                                    .scheduleId("expire-" + key)
                                    .build())
                            .join();
                    producer.prepare(key, placed(orders, key, CARDS.get(i))).join();
                    database.add(key);
                    schedules.commit(orders, key);
                }
                // Rather than wait for half an hour.
                schedules.reschedule(orders, "expire-" + DECLINED, Duration.ofSeconds(1));
                if (!settled.await(1, TimeUnit.MINUTES)) {
                    throw new IllegalStateException(settled.getCount() + " orders were neither shipped nor expired");
                }
            }
            for (DeadLetter letter : keel.admin().deadLetters(billing, 10)) {
                System.out.println("gave up on " + letter.message().keyText() + ": " + letter.error());
            }
            for (KeyMatch match :
                    keel.admin().findByKey(orders, DECLINED.getBytes(UTF_8), Instant.EPOCH, Instant.MAX, 10)) {
                System.out.println(DECLINED + " was " + match.message().tag() + "; billing, expiry, shipping: "
                        + match.groups().stream().map(KeyMatch.Outcome::state).toList());
            }
            List.of(billing, shipping, expiry).forEach(keel.admin()::deleteGroup);
            List.of(orders, "dlq." + billing).forEach(keel.admin()::deleteTopic);
        }
    }

    /** Orders with one key are billed and shipped in sequence. */
    public static Message placed(String topic, String key, String order) {
        return Message.to(topic).key(key).tag("placed").body(order).build();
    }

    /** The order is consumed and its payment published together, or neither. The charge itself may be repeated. */
    public static Consumer startBilling(Consumer.Builder group, Producer producer, MessageHandler charge) {
        return group.tags("placed").start(order -> {
            charge.handle(order);
            try (Transaction transaction = producer.beginTransaction()) {
                transaction.send(Message.to(order.topic())
                        .key(Objects.requireNonNull(order.key()))
                        .tag("paid")
                        .body(order.body())
                        .build());
                transaction.consumed(order);
                transaction.commit();
            }
        });
    }

    public static Consumer startShipping(Consumer.Builder group, MessageHandler ship) {
        return group.tags("paid").start(ship);
    }

    private static void charge(ReceivedMessage order) throws IOException {
        if (order.bodyText().equals("declined")) {
            throw new DeadLetterException("the card was declined");
        }
        if (order.bodyText().equals("slow") && order.attempt() == 1) {
            throw new IOException("the bank did not answer");
        }
    }
}

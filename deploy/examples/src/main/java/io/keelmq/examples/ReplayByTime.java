package io.keelmq.examples;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import java.time.Duration;
import java.time.Instant;

/**
 * Reads again what was stored between two times. However old that is, the program stays the same: the SDK fetches
 * cold messages from a slave by itself.
 */
public final class ReplayByTime {
    /** Times are the broker's, so this leaves room for its clock to differ from ours. */
    private static final Duration PAUSE = Duration.ofMillis(100);

    private ReplayByTime() {}

    public static void main(String[] arguments) throws InterruptedException {
        String payments = "payments-" + System.currentTimeMillis();

        try (KeelClient keel = KeelClient.connect(arguments.length > 0 ? arguments[0] : "localhost:9876")) {
            keel.admin().createTopic(payments, 4);
            Producer producer = keel.producer().build();
            Instant outageBegan = sendThree(producer, payments, "before");
            Instant outageEnded = sendThree(producer, payments, "during");
            sendThree(producer, payments, "after");

            try (Reader replay = keel.reader()
                    .subscribe(payments)
                    .startFrom(Start.at(outageBegan))
                    .until(Start.at(outageEnded))
                    .build()) {
                while (!replay.isAtEnd()) {
                    for (ReceivedMessage payment : replay.poll(Duration.ofSeconds(1))) {
                        System.out.println(payment.bodyText() + ", served by " + payment.servedBy());
                    }
                }
            }
            keel.admin().deleteTopic(payments);
        }
    }

    /** Returns a time after these messages and before any that follow. */
    private static Instant sendThree(Producer producer, String topic, String when) throws InterruptedException {
        for (int i = 1; i <= 3; i++) {
            String text = "payment " + i + " " + when + " the outage";
            producer.send(Message.to(topic).key("account-7").body(text).build()).join();
        }
        Thread.sleep(PAUSE.toMillis());
        Instant between = Instant.now();
        Thread.sleep(PAUSE.toMillis());
        return between;
    }
}

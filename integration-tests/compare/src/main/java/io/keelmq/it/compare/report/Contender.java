package io.keelmq.it.compare.report;

import java.util.List;

/** A system in the comparison. */
public enum Contender {
    KEELMQ("KeelMQ"),
    KAFKA("Kafka"),
    ROCKETMQ("RocketMQ"),
    /** No broker, but the least work that one could do. */
    BARE("bare");

    static final List<Contender> BROKERS = List.of(KEELMQ, KAFKA, ROCKETMQ);

    private final String title;

    Contender(String title) {
        this.title = title;
    }

    public String title() {
        return title;
    }
}

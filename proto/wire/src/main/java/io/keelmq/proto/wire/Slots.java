package io.keelmq.proto.wire;

/** Groups of Kafka's clients hash to slots, and each slot is fixed to the shard that coordinates them. */
public final class Slots {
    public static final int COUNT = 1_024;

    private Slots() {}

    /** Slots are stored, so this rule can never change. */
    public static int of(String name) {
        return Math.floorMod(name.hashCode(), COUNT);
    }
}

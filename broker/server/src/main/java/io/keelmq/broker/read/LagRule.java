package io.keelmq.broker.read;

import io.keelmq.proto.data.Subscribe.Mode;

/** When a queue moves from the master to a slave, and back. It returns at half the lag it left at, so it cannot flap. */
final class LagRule {
    private LagRule() {}

    static boolean belongsOnSlave(Terms terms, long lagBytes, long lagMessages) {
        return terms.mode() == Mode.LIVE
                && (lagBytes > terms.thresholdBytes() || lagMessages > terms.thresholdMessages());
    }

    static boolean belongsOnMaster(Terms terms, long lagBytes, long lagMessages) {
        return terms.mode() == Mode.CATCH_UP
                && lagBytes <= terms.thresholdBytes() / 2
                && lagMessages <= terms.thresholdMessages() / 2;
    }
}

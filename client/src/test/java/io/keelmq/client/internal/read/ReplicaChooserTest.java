package io.keelmq.client.internal.read;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.internal.read.ReplicaChooser.Choice;
import io.keelmq.proto.control.BrokerRoute;
import io.keelmq.proto.control.ShardRoute;
import io.keelmq.proto.data.Subscribe.Mode;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ReplicaChooserTest {
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final List<String> BOTH = List.of("b", "c");

    private final ReplicaChooser.History queue = new ReplicaChooser.History();

    @Test
    void aLaggingQueueGoesToASlaveThatHoldsItAndComesBack() {
        ReplicaChooser chooser = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"), broker("c"));
        assertThat(chooser.choose(queue, 0)).isEqualTo(new Choice("a", Mode.LIVE, 0));

        chooser.lagging(queue, List.of("c"), 0);
        assertThat(chooser.choose(queue, 0)).isEqualTo(new Choice("c", Mode.CATCH_UP, 0));

        chooser.caughtUp(queue, SECOND);
        assertThat(chooser.choose(queue, SECOND)).isEqualTo(new Choice("a", Mode.LIVE, 0));
    }

    @Test
    void aSeekBackKeepsALaggingQueueOffTheMaster() {
        ReplicaChooser chooser = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"));
        chooser.lagging(queue, List.of("b"), 0);
        chooser.refused(queue, "b");

        chooser.movedBack(queue);

        assertThat(chooser.choose(queue, 0)).isEqualTo(new Choice("b", Mode.CATCH_UP, 0));
    }

    @Test
    void consumersSpreadOverSlavesButPreferReadOnlyOnes() {
        List<String> spread = new ArrayList<>();
        for (int seed = 0; seed < 200; seed++) {
            ReplicaChooser equal = chooser(ReplicaPolicy.AUTOMATIC, seed, broker("b"), broker("c"));
            equal.lagging(queue, BOTH, 0);
            spread.add(equal.choose(queue, 0).broker());

            ReplicaChooser unequal = chooser(
                    ReplicaPolicy.AUTOMATIC, seed, broker("b"), broker("c").setReadOnly(true));
            assertThat(unequal.choose(queue, 0).broker()).isEqualTo("c");
        }
        assertThat(Collections.frequency(spread, "b")).isBetween(70, 130);
    }

    @Test
    void theMasterStandsInForAWhileWhenNoSlaveServes() {
        ReplicaChooser chooser = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"), broker("c"));
        chooser.lagging(queue, BOTH, 0);
        chooser.unreachable("b", 0);
        assertThat(chooser.choose(queue, 0).broker()).isEqualTo("c");

        chooser.refused(queue, "c");
        assertThat(chooser.choose(queue, 0))
                .isEqualTo(new Choice("a", Mode.MASTER_ONLY, ReplicaChooser.STAND_IN_NANOS));

        chooser.review(queue);
        assertThat(chooser.choose(queue, 10 * SECOND).mode()).isEqualTo(Mode.LIVE);
    }

    @Test
    void aSlaveThatKeepsFailingIsAvoidedForLonger() {
        ReplicaChooser chooser = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"));
        chooser.lagging(queue, BOTH, 0);
        chooser.unreachable("b", 0);
        assertThat(chooser.choose(queue, 10 * SECOND).broker()).isEqualTo("b");

        chooser.unreachable("b", 10 * SECOND);
        assertThat(chooser.choose(queue, 29 * SECOND).broker()).isEqualTo("a");
        assertThat(chooser.choose(queue, 30 * SECOND).broker()).isEqualTo("b");
    }

    @Test
    void aQueueThatCrossesBothLinesAtOnceSwitchesRarely() {
        ReplicaChooser chooser = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"));
        int roundTrips = 0;
        for (long now = 0; now < 600 * SECOND; now += SECOND / 100) {
            chooser.lagging(queue, BOTH, now);
            now += chooser.choose(queue, now).reviewAfterNanos();
            if (chooser.choose(queue, now).mode() == Mode.SLAVE_ONLY) {
                chooser.review(queue);
            }
            assertThat(chooser.choose(queue, now)).isEqualTo(new Choice("b", Mode.CATCH_UP, 0));
            chooser.caughtUp(queue, now);
            roundTrips++;
        }
        assertThat(roundTrips).isLessThan(45);
    }

    @Test
    void damageOnTheMasterIsReadFromASlaveUnlessThePolicyForbidsIt() {
        ReplicaChooser automatic = chooser(ReplicaPolicy.AUTOMATIC, 1, broker("b"));
        automatic.refused(queue, "a");
        assertThat(automatic.choose(queue, 0))
                .isEqualTo(new Choice("b", Mode.SLAVE_ONLY, ReplicaChooser.STAND_IN_NANOS));
        assertThat(chooser(ReplicaPolicy.MASTER_ONLY, 1, broker("b")).choose(queue, 0))
                .isNull();

        automatic.refused(queue, "b");
        assertThat(automatic.choose(queue, 0)).isNull();
    }

    @Test
    void slaveOnlyAsksTheMasterNothingButWhetherAnOffsetExists() {
        assertThat(chooser(ReplicaPolicy.SLAVE_ONLY, 1, broker("b").setOnline(false))
                        .choose(queue, 0))
                .isNull();

        ReplicaChooser chooser = chooser(ReplicaPolicy.SLAVE_ONLY, 1, broker("b"));
        chooser.unreachable("b", 0);
        assertThat(chooser.choose(queue, 0)).isEqualTo(new Choice("b", Mode.SLAVE_ONLY, 0));

        chooser.refused(queue, "b");
        assertThat(chooser.choose(queue, 0).probe()).isTrue();
    }

    private static ReplicaChooser chooser(ReplicaPolicy policy, long seed, BrokerRoute.Builder... slaves) {
        ShardRoute.Builder route = ShardRoute.newBuilder().setMaster("a").addBrokers(broker("a"));
        Arrays.stream(slaves).forEach(route::addBrokers);
        ReplicaChooser chooser = new ReplicaChooser(policy, seed);
        chooser.routeChanged(route.build());
        return chooser;
    }

    private static BrokerRoute.Builder broker(String name) {
        return BrokerRoute.newBuilder().setName(name).setOnline(true);
    }
}

package io.keelmq.it.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ThreadLocalRandom;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.LoggerFactory;

/**
 * Drives the production replication and election classes through seeded faults. Replay a failure with {@code
 * -Dsimulation.seed=SEED -Dsimulation.seeds=1 -Dsimulation.trace=true}.
 */
class ReplicationSimulationTest {
    private static final Logger REPLICATION_LOG = (Logger) LoggerFactory.getLogger("io.keelmq.replication");
    private static final int DEFAULT_SEEDS = 3_000;

    @BeforeAll
    static void silenceReplication() {
        REPLICATION_LOG.setLevel(Boolean.getBoolean("simulation.trace") ? Level.INFO : Level.OFF);
    }

    @AfterAll
    static void restoreLogging() {
        REPLICATION_LOG.setLevel(null);
    }

    @Test
    @Tag("slow")
    void keepsEveryPromiseUnderFaultsAndRecoversAfterThem() {
        long first = Long.getLong("simulation.seed", ThreadLocalRandom.current().nextLong(1L << 40));
        int seeds = Integer.getInteger("simulation.seeds", DEFAULT_SEEDS);
        System.out.println("Simulating " + seeds + " seeds from " + first);

        Map<String, Long> totals = new TreeMap<>();
        for (long seed = first; seed < first + seeds; seed++) {
            play(seed).forEach((event, count) -> totals.merge(event, count, Long::sum));
        }

        System.out.println(totals);
        if (seeds >= DEFAULT_SEEDS) {
            assertThat(totals)
                    .as("the faults reach every hard case")
                    .containsKeys(
                            "truncations",
                            "refills",
                            "joins",
                            "forced elections",
                            "losses beyond the promise",
                            "entries mended",
                            "holes",
                            "restored disks",
                            "restored ZooKeepers",
                            "cuts set aside",
                            "raised levels",
                            "adopted files",
                            "copied files",
                            "repeated sends",
                            "fenced commits",
                            "timers ended",
                            "overtaken decisions",
                            "states restored from a checkpoint");
        }
    }

    /** Each of these breaks a promise if a rule is removed, which hardly any other seed does. */
    @ParameterizedTest
    @ValueSource(longs = {128_237, 1_027_393, 1_088_529, 1_124_257, 2_026_454})
    void keepsEveryPromiseInARareStory(long seed) {
        assertThat(play(seed)).containsKey("entries");
    }

    @Test
    void aSeedAlwaysTellsTheSameStory() {
        for (long seed = 0; seed < 20; seed++) {
            assertThat(play(seed)).isEqualTo(play(seed));
        }
    }

    private static Map<String, Long> play(long seed) {
        World world = new World(seed);
        try {
            return world.play();
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError("seed " + seed + " at " + world.timeline.now() + " ms: " + e.getMessage(), e);
        }
    }
}

package io.keelmq.it.soak;

import static org.awaitility.Awaitility.await;

import io.keelmq.client.KeelException;
import io.keelmq.it.cluster.ProcessCluster;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import org.awaitility.core.ConditionFactory;

/** Clients that last through all rounds, and keep no more after many than after one. */
interface Load extends AutoCloseable {
    void resume();

    /** Stops sending, and returns what went wrong. No fault is under way. */
    List<String> pause() throws InterruptedException, ExecutionException;

    @Override
    void close();

    /** Repeats a call that a fault has cut short. */
    static ConditionFactory patiently(String goal) {
        return await(goal)
                .atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .ignoreExceptionsInstanceOf(KeelException.class);
    }
}

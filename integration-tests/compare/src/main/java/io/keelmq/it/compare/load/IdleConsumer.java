package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.Target;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A consumer of every queue that is given next to nothing: just enough to show that it is still reading. */
final class IdleConsumer {
    private final Target target;
    private final Workload workload;
    private final Semaphore received = new Semaphore(0);
    private volatile @Nullable Throwable failure;

    /** Returns once it has read a message from every queue. */
    IdleConsumer(Target target, Workload workload) throws InterruptedException {
        this.target = target;
        this.workload = workload;
        target.tail(_ -> received.release(), this::onFailure);
        deliverOneToEach(workload.queues());
    }

    /** Waits for the workload's time, and then sends one message and reads it. */
    void run() throws InterruptedException {
        Thread.sleep(Duration.ofSeconds(workload.seconds()));
        if (received.availablePermits() > 0) {
            throw new IllegalStateException("the consumer was not idle: it was given earlier messages again");
        }
        deliverOneToEach(1);
    }

    private void deliverOneToEach(int queues) throws InterruptedException {
        byte[] body = new byte[workload.messageBytes()];
        for (int queue = 0; queue < queues; queue++) {
            target.send(queue, body, (_, cause) -> onFailure(cause));
        }
        while (!received.tryAcquire(queues, 1, TimeUnit.SECONDS)) {
            if (failure != null) {
                throw new IllegalStateException("the idle consumer's messages did not arrive: " + failure, failure);
            }
        }
    }

    private void onFailure(@Nullable Throwable cause) {
        if (cause != null) {
            failure = cause;
        }
    }
}

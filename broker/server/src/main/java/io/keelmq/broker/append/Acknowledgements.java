package io.keelmq.broker.append;

import io.keelmq.proto.base.Problem;
import io.keelmq.proto.data.Send.Durability;
import io.keelmq.store.Store;
import java.util.ArrayDeque;
import java.util.Queue;

/** Answers that wait for the log to become durable. The connections' budgets bound how many there are. */
public final class Acknowledgements {
    private record Waiting(long position, Reply reply, Runnable answer) {}

    private final Store store;
    private final Queue<Waiting> forCommit = new ArrayDeque<>();
    private final Queue<Waiting> forDisk = new ArrayDeque<>();
    private long commit;
    private long durable;

    public Acknowledgements(Store store) {
        this.store = store;
    }

    /** Runs the answer once all that is in the log now is this durable. */
    void await(Durability durability, Reply reply, Runnable answer) {
        if (durability == Durability.MEMORY) {
            answer.run();
            return;
        }
        (durability == Durability.DISK ? forDisk : forCommit).add(new Waiting(store.endPosition(), reply, answer));
        onProgress(commit, durable);
    }

    public void onProgress(long commitPosition, long durablePosition) {
        commit = commitPosition;
        durable = durablePosition;
        release(forCommit, commit);
        release(forDisk, durable);
    }

    /** The epoch has ended, and whether these entries outlive it is up to the next master. */
    public void abandon(Problem unknownOutcome) {
        commit = 0;
        durable = 0;
        forCommit.forEach(waiting -> waiting.reply().refuse(unknownOutcome));
        forDisk.forEach(waiting -> waiting.reply().refuse(unknownOutcome));
        forCommit.clear();
        forDisk.clear();
    }

    private static void release(Queue<Waiting> queue, long position) {
        while (queue.peek() instanceof Waiting first && first.position() <= position) {
            queue.remove();
            first.answer().run();
        }
    }
}

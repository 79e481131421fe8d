package io.keelmq.replication;

/** How long one position has been waiting to reach where another once stood. It is updated at each tick. */
final class Debt {
    private final RunningTime time;
    private long owed;
    private long owedSince;

    Debt(RunningTime time) {
        this.time = time;
        this.owedSince = time.now();
    }

    void update(long reached, long wanted) {
        if (reached >= owed) {
            owed = wanted;
            owedSince = time.now();
        }
    }

    long ageMillis() {
        return time.since(owedSince);
    }
}

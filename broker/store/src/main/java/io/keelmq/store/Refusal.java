package io.keelmq.store;

/** Why a send should not be appended now. Both causes pass without a restart. */
public record Refusal(Cause cause, String message) {
    public enum Cause {
        DISK_FULL,
        DISK_STALLED
    }
}

package io.keelmq.it.cluster;

import io.keelmq.cli.Keelmq;

/** The keelmq command, tied to the test's process: it ends when that does, even by {@code kill -9}. */
public final class Tethered {
    static final String OWNER_PROPERTY = "keelmq.test.owner";

    private Tethered() {}

    public static void main(String[] arguments) {
        ProcessHandle.of(Long.getLong(OWNER_PROPERTY)).ifPresent(owner -> {
            var _ = owner.onExit().thenRun(() -> Runtime.getRuntime().halt(1));
        });
        Keelmq.main(arguments);
    }
}

package io.keelmq.store.log;

import java.io.IOException;
import java.nio.file.Path;

/** Bytes of the log are not what was written. */
public final class LogDamagedException extends IOException {
    private final transient Path file;
    private final long position;
    private final String problem;

    LogDamagedException(Path file, long position, String problem) {
        super("the CommitLog is damaged in " + file + " at position " + position + ": " + problem
                + ". If 'keelmq cluster status' shows another broker of this shard in sync, move this broker's"
                + " directory aside and start it again, and it refills. If not, 'keelmq store repair --dir DIR' cuts"
                + " the log here, which loses every later message");
        this.file = file;
        this.position = position;
        this.problem = problem;
    }

    public Path file() {
        return file;
    }

    /** Where the damaged entry starts. */
    public long position() {
        return position;
    }

    public String problem() {
        return problem;
    }
}

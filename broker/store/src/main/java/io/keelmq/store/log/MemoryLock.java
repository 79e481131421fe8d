package io.keelmq.store.log;

import io.keelmq.store.os.NativeCalls;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Locks memory until the system first refuses, says so, and then stops asking. The warmer's thread owns it. */
final class MemoryLock {
    private static final Logger LOG = LoggerFactory.getLogger(MemoryLock.class);

    private boolean refused;

    boolean tryLock(MemorySegment memory) {
        if (refused) {
            return false;
        }
        try {
            NativeCalls.lock(memory);
            return true;
        } catch (IOException e) {
            refused = true;
            LOG.warn(
                    "The CommitLog is warmed but not locked in memory ({}). To lock it, raise the memlock limit"
                            + " (ulimit -l) or grant CAP_IPC_LOCK",
                    e.getMessage());
            return false;
        }
    }
}

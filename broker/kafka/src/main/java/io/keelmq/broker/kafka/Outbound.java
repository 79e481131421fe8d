package io.keelmq.broker.kafka;

import io.keelmq.broker.kafka.wire.StoredBatches;
import io.netty.channel.Channel;
import io.netty.util.ReferenceCounted;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.List;

/** What one connection has written and its socket has yet to take. Event loop. */
final class Outbound {
    /** Progress is noted this often within a response. */
    private static final int STEP_BYTES = 256 * 1024;

    private final Channel channel;
    private int responses;
    private long lastProgressNanos;

    Outbound(Channel channel) {
        this.channel = channel;
    }

    /** Takes over a frame's pieces. {@code onGone} runs when the last has left or failed. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void write(List<ReferenceCounted> pieces, Runnable onGone) {
        if (responses++ == 0) {
            lastProgressNanos = System.nanoTime();
        }
        int unnoted = 0;
        for (ReferenceCounted piece : pieces.subList(0, pieces.size() - 1)) {
            unnoted += StoredBatches.sizeOf(piece);
            if (unnoted < STEP_BYTES) {
                channel.write(piece, channel.voidPromise());
            } else {
                channel.write(piece).addListener(this::onProgress);
                unnoted = 0;
            }
        }
        channel.write(pieces.getLast()).addListener(written -> {
            onProgress(written);
            responses--;
            onGone.run();
        });
    }

    boolean isEmpty() {
        return responses == 0;
    }

    boolean hasStalledFor(Duration timeout) {
        return responses > 0 && System.nanoTime() - lastProgressNanos > timeout.toNanos();
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void onProgress(Future<?> written) {
        lastProgressNanos = System.nanoTime();
        if (!written.isSuccess()) {
            // Part of a frame may have left, so nothing more can follow it.
            channel.close();
        }
    }
}

package io.keelmq.broker.read;

import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.data.Subscribe.Mode;

/** What the cursors of one {@link Subscribe} have in common. */
record Terms(Mode mode, long tagBits, long thresholdBytes, long thresholdMessages) {
    static Terms of(Subscribe request, long hotWindowBytes) {
        return new Terms(
                request.getMode(),
                request.getTagBits(),
                threshold(request.getThresholdBytes(), hotWindowBytes),
                threshold(request.getThresholdMessages(), Long.MAX_VALUE));
    }

    boolean wants(long batchTagBits) {
        return tagBits == 0 || (tagBits & batchTagBits) != 0;
    }

    boolean isServedBy(ReadContext.Role role) {
        return role == (isForMaster() ? ReadContext.Role.MASTER : ReadContext.Role.SLAVE);
    }

    boolean isForMaster() {
        return mode == Mode.LIVE || mode == Mode.MASTER_ONLY;
    }

    boolean countsMessages() {
        return thresholdMessages != Long.MAX_VALUE;
    }

    /** The wire's numbers are unsigned, so one that reads as negative is beyond any lag. */
    private static long threshold(long asked, long byDefault) {
        if (asked == 0) {
            return byDefault;
        }
        return asked < 0 ? Long.MAX_VALUE : asked;
    }
}

package io.keelmq.client.internal.read;

import io.keelmq.client.Start;
import io.keelmq.proto.base.StartPoint;

/** A {@link Start} as the wire has it. */
public final class StartPoints {
    private StartPoints() {}

    public static StartPoint of(Start start) {
        StartPoint.Builder point = StartPoint.newBuilder();
        if (start instanceof Start.At at) {
            point.setKind(StartPoint.Kind.TIME).setTimeMillis(at.time().toEpochMilli());
        } else {
            point.setKind(start instanceof Start.Latest ? StartPoint.Kind.LATEST : StartPoint.Kind.EARLIEST);
        }
        return point.build();
    }
}

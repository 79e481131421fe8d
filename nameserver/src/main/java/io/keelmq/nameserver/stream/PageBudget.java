package io.keelmq.nameserver.stream;

import com.google.protobuf.MessageLite;
import io.keelmq.proto.wire.Limits;

/** Says when a page is full, by count or by bytes. */
public final class PageBudget {
    private static final int MAX_BYTES = 256 * 1024;

    private int items;
    private int bytes;

    public void spend(MessageLite item) {
        items++;
        bytes += item.getSerializedSize();
    }

    public boolean isSpent() {
        return items >= Limits.PAGE_SIZE || bytes >= MAX_BYTES;
    }
}

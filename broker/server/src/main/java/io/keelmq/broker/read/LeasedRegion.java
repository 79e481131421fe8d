package io.keelmq.broker.read;

import io.keelmq.store.log.Lease;
import io.netty.channel.DefaultFileRegion;

/** Leased bytes for {@code sendfile}. Netty's own region would close the segment's file when released. */
final class LeasedRegion extends DefaultFileRegion {
    private final Lease lease;

    /** Takes over the lease. */
    LeasedRegion(Lease lease) {
        super(lease.channel(), lease.fileOffset(), lease.length());
        this.lease = lease;
    }

    @Override
    protected void deallocate() {
        lease.close();
    }
}

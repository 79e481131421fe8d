package io.keelmq.broker.role;

import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import java.util.List;

/**
 * Who a broker says it is, and to whom.
 *
 * @param address where clients reach it
 * @param replicationAddress where slaves reach it
 */
public record Enrolment(
        List<Address> nameservers,
        String shard,
        String name,
        Address address,
        Address replicationAddress,
        boolean readOnly,
        int minInSync,
        ClusterSecret secret,
        Tls tls) {}

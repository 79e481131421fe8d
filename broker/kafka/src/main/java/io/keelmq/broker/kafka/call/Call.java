package io.keelmq.broker.kafka.call;

import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.proto.wire.Permissions;

/**
 * One request's circumstances.
 *
 * @param software what the client has said that it is, or empty
 */
public record Call(Client client, short version, String clientId, String software, Authorizer authorizer) {
    public Permissions permissions() {
        return authorizer.permissions();
    }
}

package io.keelmq.broker.kafka.call;

import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.transaction.TransactionCoordinator;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.Permissions;
import org.apache.kafka.common.protocol.Errors;

/**
 * One request's circumstances.
 *
 * @param software what the client has said that it is, or empty
 */
public record Call(Client client, short version, String clientId, String software, Authorizer authorizer) {
    public Permissions permissions() {
        return authorizer.permissions();
    }

    /** Throws an {@link ApiException} unless the client may use this transactional id. */
    public TransactionCoordinator.Caller asProducer(String transactionalId, long producerId, short producerEpoch) {
        if (!permissions().usesTransactionalId(transactionalId) || transactionalId.startsWith(Names.SESSION_PREFIX)) {
            throw Errors.TRANSACTIONAL_ID_AUTHORIZATION_FAILED.exception();
        }
        try {
            return new TransactionCoordinator.Caller(
                    Names.transactionalId(transactionalId),
                    authorizer.user(),
                    producerId,
                    producerEpoch,
                    TransactionCoordinator.CURRENT);
        } catch (IllegalArgumentException badName) {
            throw Errors.INVALID_REQUEST.exception(badName.getMessage());
        }
    }
}

package io.keelmq.broker.kafka.admin;

import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.access.Rule.Resource;
import io.keelmq.proto.wire.Permissions;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AclOperation;

/** Kafka's operations, as the native actions that allow them. */
public final class Operations {
    private Operations() {}

    /** What a rule is shown as. It is empty for an action that the resource does not take. */
    static List<AclOperation> of(Resource resource, Action action) {
        if (resource == Resource.TRANSACTIONAL_ID) {
            return switch (action) {
                case PRODUCE -> List.of(AclOperation.WRITE);
                case DESCRIBE -> List.of(AclOperation.DESCRIBE);
                default -> List.of();
            };
        }
        return switch (action) {
            case PRODUCE -> resource == Resource.TOPIC ? List.of(AclOperation.WRITE) : List.of();
            case CREATE -> resource == Resource.TOPIC ? List.of(AclOperation.CREATE) : List.of();
            case CONSUME -> resource == Resource.CLUSTER ? List.of() : List.of(AclOperation.READ);
            case DESCRIBE -> resource == Resource.CLUSTER ? List.of() : List.of(AclOperation.DESCRIBE);
            case ADMINISTER ->
                switch (resource) {
                    case TOPIC -> List.of(AclOperation.DELETE, AclOperation.ALTER, AclOperation.ALTER_CONFIGS);
                    case GROUP -> List.of(AclOperation.DELETE);
                    default -> List.of(AclOperation.ALL);
                };
            case NO_ACTION, UNRECOGNIZED -> List.of();
        };
    }

    /** The actions to grant for an operation. There are none for one that has no native counterpart. */
    static List<Action> actionsFor(Resource resource, AclOperation operation) {
        if (operation == AclOperation.ALL) {
            return Stream.of(Action.PRODUCE, Action.CONSUME, Action.ADMINISTER)
                    .filter(action -> !of(resource, action).isEmpty())
                    .toList();
        }
        AclOperation shown = operation == AclOperation.DESCRIBE_CONFIGS ? AclOperation.DESCRIBE : operation;
        return Stream.of(Action.values())
                .filter(action -> of(resource, action).contains(shown))
                .toList();
    }

    /** This and the next two are Kafka's "authorized operations": a bit for each. */
    static int onTopic(Permissions permissions, String topic) {
        Predicate<Action> allows = action -> action == Action.DESCRIBE
                || (action == Action.CREATE ? permissions.mayCreate(topic) : permissions.allowsTopic(action, topic));
        return bits(Resource.TOPIC, allows) | 1 << AclOperation.DESCRIBE_CONFIGS.code();
    }

    public static int onGroup(Permissions permissions, String group) {
        return bits(Resource.GROUP, action -> action == Action.DESCRIBE || permissions.allowsGroup(action, group));
    }

    static int onCluster(Permissions permissions) {
        Stream<AclOperation> everyone = Stream.of(AclOperation.DESCRIBE_CONFIGS, AclOperation.IDEMPOTENT_WRITE);
        return bits(
                permissions.administersCluster()
                        ? Stream.concat(
                                everyone, Stream.of(AclOperation.CREATE, AclOperation.ALTER, AclOperation.DESCRIBE))
                        : everyone);
    }

    private static int bits(Resource resource, Predicate<Action> allows) {
        return bits(Stream.of(Action.values()).filter(allows).flatMap(action -> of(resource, action).stream()));
    }

    private static int bits(Stream<AclOperation> operations) {
        return operations.mapToInt(operation -> 1 << operation.code()).reduce(0, (one, other) -> one | other);
    }
}

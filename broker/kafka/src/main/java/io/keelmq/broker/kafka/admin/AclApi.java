package io.keelmq.broker.kafka.admin;

import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.access.Rule;
import io.keelmq.proto.access.Rule.Action;
import io.keelmq.proto.access.Rule.Resource;
import io.keelmq.proto.access.User;
import io.keelmq.proto.access.UserChange;
import io.keelmq.proto.shard.AdminRequest;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AccessControlEntryFilter;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclBindingFilter;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.message.CreateAclsRequestData;
import org.apache.kafka.common.message.CreateAclsResponseData;
import org.apache.kafka.common.message.DeleteAclsRequestData;
import org.apache.kafka.common.message.DeleteAclsResponseData;
import org.apache.kafka.common.message.DescribeAclsRequestData;
import org.apache.kafka.common.message.DescribeAclsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.DeleteAclsResponse;
import org.apache.kafka.common.requests.DescribeAclsResponse;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourcePatternFilter;
import org.apache.kafka.common.resource.ResourceType;
import org.jspecify.annotations.Nullable;

/** Shows and changes the users' native permissions as Kafka's ACLs. Those only allow, and are the same for every host. */
public record AclApi(Cluster cluster, boolean hasUsers) {
    private static final String PRINCIPAL = "User:";
    private static final String ANY = "*";
    private static final String CLUSTER_NAME = "kafka-cluster";

    /** One rule of one user. */
    private record Grant(String user, Rule rule) {
        List<AclBinding> bindings() {
            boolean literal = rule.getExact() || rule.getPrefix().isEmpty();
            String name = rule.getResource() == Resource.CLUSTER
                    ? CLUSTER_NAME
                    : rule.getPrefix().isEmpty() ? ANY : rule.getPrefix();
            ResourcePattern pattern = new ResourcePattern(
                    ResourceType.fromString(rule.getResource().name()),
                    name,
                    literal ? PatternType.LITERAL : PatternType.PREFIXED);
            return Operations.of(rule.getResource(), rule.getAction()).stream()
                    .map(operation -> new AclBinding(
                            pattern, new AccessControlEntry(PRINCIPAL + user, ANY, operation, AclPermissionType.ALLOW)))
                    .toList();
        }
    }

    public CompletableFuture<DescribeAclsResponseData> describe(Call call, DescribeAclsRequestData request) {
        requireAdministrator(call);
        AclBindingFilter filter = filterOf(
                request.resourceTypeFilter(),
                request.resourceNameFilter(),
                request.patternTypeFilter(),
                request.principalFilter(),
                request.hostFilter(),
                request.operation(),
                request.permissionType());
        List<AclBinding> found = grants().flatMap(grant -> grant.bindings().stream())
                .filter(filter::matches)
                .toList();
        return CompletableFuture.completedFuture(
                new DescribeAclsResponseData().setResources(DescribeAclsResponse.aclsResources(found)));
    }

    public CompletableFuture<CreateAclsResponseData> create(Call call, CreateAclsRequestData request) {
        requireAdministrator(call);
        // An ALTER is granted only beside a DELETE, so the ACLs that need none go first.
        List<CreateAclsRequestData.AclCreation> ordered = request.creations().stream()
                .sorted(Comparator.comparing(AclApi::needsDelete))
                .toList();
        return Failures.inTurn(
                        ordered,
                        creation -> change(call, checked(creation, grantsFor(creation)), UserChange.Builder::setGrant)
                                .thenApply(_ -> new CreateAclsResponseData.AclCreationResult()),
                        (_, failure) -> {
                            ApiError error = Failures.ofChange(failure, Errors.INVALID_REQUEST);
                            return new CreateAclsResponseData.AclCreationResult()
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.message());
                        })
                .thenApply(results -> {
                    IdentityHashMap<CreateAclsRequestData.AclCreation, CreateAclsResponseData.AclCreationResult>
                            byCreation = new IdentityHashMap<>();
                    ordered.forEach(creation -> byCreation.put(creation, results.get(byCreation.size())));
                    return new CreateAclsResponseData()
                            .setResults(request.creations().stream()
                                    .map(byCreation::get)
                                    .toList());
                });
    }

    /** One native action stands for altering and deleting, so the lesser is never granted alone. */
    private static boolean needsDelete(CreateAclsRequestData.AclCreation creation) {
        return creation.operation() == AclOperation.ALTER.code()
                || creation.operation() == AclOperation.ALTER_CONFIGS.code();
    }

    private List<Grant> checked(CreateAclsRequestData.AclCreation creation, List<Grant> grants) {
        if (needsDelete(creation)
                && !grants.stream()
                        .allMatch(grant -> cluster.access().user(grant.user) instanceof User user
                                && user.getRulesList().contains(grant.rule))) {
            throw Errors.INVALID_REQUEST.exception(
                    "in KeelMQ, whoever may alter a topic may delete it; grant Delete too");
        }
        return grants;
    }

    /** A rule goes whole, and the answer lists every operation that went with it. */
    public CompletableFuture<DeleteAclsResponseData> delete(Call call, DeleteAclsRequestData request) {
        requireAdministrator(call);
        return Failures.inTurn(
                        request.filters(),
                        given -> {
                            AclBindingFilter filter = filterOf(
                                    given.resourceTypeFilter(),
                                    given.resourceNameFilter(),
                                    given.patternTypeFilter(),
                                    given.principalFilter(),
                                    given.hostFilter(),
                                    given.operation(),
                                    given.permissionType());
                            List<Grant> matching = grants().filter(grant -> matches(filter, grant))
                                    .toList();
                            return change(call, matching, UserChange.Builder::setRevoke)
                                    .thenApply(_ -> new DeleteAclsResponseData.DeleteAclsFilterResult()
                                            .setMatchingAcls(matching.stream()
                                                    .flatMap(grant -> grant.bindings().stream())
                                                    .map(binding ->
                                                            DeleteAclsResponse.matchingAcl(binding, ApiError.NONE))
                                                    .toList()));
                        },
                        (_, failure) -> {
                            ApiError error = Failures.ofChange(failure, Errors.INVALID_REQUEST);
                            return new DeleteAclsResponseData.DeleteAclsFilterResult()
                                    .setErrorCode(error.error().code())
                                    .setErrorMessage(error.message());
                        })
                .thenApply(new DeleteAclsResponseData()::setFilterResults);
    }

    /** Removing what was added must take back all that it granted, though that is shown under other operations. */
    private static boolean matches(AclBindingFilter filter, Grant grant) {
        AccessControlEntryFilter entry = filter.entryFilter();
        AclBindingFilter anyOperation = new AclBindingFilter(
                filter.patternFilter(),
                new AccessControlEntryFilter(
                        entry.principal(), entry.host(), AclOperation.ANY, entry.permissionType()));
        return grant.bindings().stream().anyMatch(anyOperation::matches)
                && (entry.operation() == AclOperation.ANY
                        || Operations.actionsFor(grant.rule.getResource(), entry.operation())
                                .contains(grant.rule.getAction()));
    }

    private static List<Grant> grantsFor(CreateAclsRequestData.AclCreation creation) {
        ResourceType type = ResourceType.fromCode(creation.resourceType());
        AclOperation operation = AclOperation.fromCode(creation.operation());
        PatternType pattern = PatternType.fromCode(creation.resourcePatternType());
        if (creation.permissionType() != AclPermissionType.ALLOW.code()
                || !creation.host().equals(ANY)) {
            throw Errors.INVALID_REQUEST.exception("KeelMQ's permissions only allow, and are the same for every host");
        }
        if (!creation.principal().startsWith(PRINCIPAL) || creation.principal().equals(PRINCIPAL + ANY)) {
            throw Errors.INVALID_REQUEST.exception("a permission is for one user; write User:NAME");
        }
        if (type == ResourceType.CLUSTER && operation == AclOperation.IDEMPOTENT_WRITE) {
            // Whoever may write may do so idempotently, so there is nothing to grant.
            return List.of();
        }
        Resource resource = switch (type) {
            case TOPIC -> Resource.TOPIC;
            case GROUP -> Resource.GROUP;
            case TRANSACTIONAL_ID -> Resource.TRANSACTIONAL_ID;
            case CLUSTER -> Resource.CLUSTER;
            default ->
                throw Errors.INVALID_REQUEST.exception(
                        "KeelMQ has permissions on topics, groups, transactional ids and the cluster, and none on "
                                + type);
        };
        List<Action> actions = Operations.actionsFor(resource, operation);
        if (actions.isEmpty()
                || !pattern.isSpecific()
                || creation.resourceName().isEmpty()) {
            throw Errors.INVALID_REQUEST.exception("KeelMQ has no permission for " + operation + " on a " + pattern
                    + " " + type + " of that name; the cluster takes only ALL");
        }
        boolean all = resource == Resource.CLUSTER
                || (pattern == PatternType.LITERAL && creation.resourceName().equals(ANY));
        Rule.Builder rule = Rule.newBuilder()
                .setResource(resource)
                .setPrefix(all ? "" : creation.resourceName())
                .setExact(!all && pattern == PatternType.LITERAL);
        return actions.stream()
                .map(action -> new Grant(
                        creation.principal().substring(PRINCIPAL.length()),
                        rule.setAction(action).build()))
                .toList();
    }

    private CompletableFuture<?> change(
            Call call, List<Grant> grants, BiFunction<UserChange.Builder, Rule, UserChange.Builder> kind) {
        CompletableFuture<?> last = CompletableFuture.completedFuture(true);
        for (Grant grant : grants) {
            last = last.thenCompose(_ -> cluster.administer(
                    call,
                    AdminRequest.newBuilder()
                            .setChangeUser(kind.apply(UserChange.newBuilder().setName(grant.user), grant.rule))));
        }
        return last;
    }

    private Stream<Grant> grants() {
        return cluster.access()
                .users()
                .flatMap(user -> user.getRulesList().stream().map(rule -> new Grant(user.getName(), rule)));
    }

    private static AclBindingFilter filterOf(
            byte type,
            @Nullable String name,
            byte pattern,
            @Nullable String principal,
            @Nullable String host,
            byte operation,
            byte permission) {
        return new AclBindingFilter(
                new ResourcePatternFilter(ResourceType.fromCode(type), name, PatternType.fromCode(pattern)),
                new AccessControlEntryFilter(
                        principal, host, AclOperation.fromCode(operation), AclPermissionType.fromCode(permission)));
    }

    private void requireAdministrator(Call call) {
        if (!hasUsers) {
            throw Errors.SECURITY_DISABLED.exception(
                    "this cluster has no authentication; give its servers a 'cluster-secret-file'");
        }
        if (!call.permissions().administersCluster()) {
            throw Errors.CLUSTER_AUTHORIZATION_FAILED.exception();
        }
    }
}

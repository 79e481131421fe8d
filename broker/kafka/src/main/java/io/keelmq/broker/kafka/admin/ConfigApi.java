package io.keelmq.broker.kafka.admin;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.kafka.call.Call;
import io.keelmq.broker.kafka.call.Cluster;
import io.keelmq.broker.kafka.call.Failures;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.shard.AdminRequest;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.TopicVersion;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.message.AlterConfigsRequestData;
import org.apache.kafka.common.message.AlterConfigsResponseData;
import org.apache.kafka.common.message.DescribeConfigsRequestData;
import org.apache.kafka.common.message.DescribeConfigsResponseData;
import org.apache.kafka.common.message.IncrementalAlterConfigsRequestData;
import org.apache.kafka.common.message.IncrementalAlterConfigsResponseData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.requests.ApiError;
import org.apache.kafka.common.requests.DescribeConfigsResponse.ConfigType;

/** Describes and changes topics' settings. A broker's are only described. */
public record ConfigApi(Cluster cluster, TopicSettings settings, int autoCreateQueues) {
    private static final byte SET = 0;
    private static final byte DELETE = 1;
    private static final byte APPEND = 2;
    private static final byte SUBTRACT = 3;

    /** A nameserver that cannot be reached leaves the settings as this broker knows them. */
    public CompletableFuture<DescribeConfigsResponseData> describe(Call call, DescribeConfigsRequestData request) {
        return cluster.nameservers()
                .catchUp()
                .handleAsync(
                        (_, behind) -> {
                            DescribeConfigsResponseData response = new DescribeConfigsResponseData();
                            for (DescribeConfigsRequestData.DescribeConfigsResource resource :
                                    request.resources().stream().distinct().toList()) {
                                var result = new DescribeConfigsResponseData.DescribeConfigsResult()
                                        .setResourceType(resource.resourceType())
                                        .setResourceName(resource.resourceName());
                                response.results().add(result);
                                try {
                                    List<String> keys = resource.configurationKeys();
                                    entries(call, resource)
                                            .filter(entry ->
                                                    keys == null || keys.isEmpty() || keys.contains(entry.name()))
                                            .forEach(result.configs()::add);
                                } catch (ApiException | ProblemException refusal) {
                                    ApiError error = Failures.ofChange(
                                            behind != null && refusal instanceof ApiException ? behind : refusal,
                                            Errors.INVALID_REQUEST);
                                    result.setErrorCode(error.error().code()).setErrorMessage(error.message());
                                }
                            }
                            return response;
                        },
                        call.client().channel().eventLoop());
    }

    private Stream<DescribeConfigsResponseData.DescribeConfigsResourceResult> entries(
            Call call, DescribeConfigsRequestData.DescribeConfigsResource resource) {
        ConfigResource.Type type = ConfigResource.Type.forId(resource.resourceType());
        if (type == ConfigResource.Type.TOPIC) {
            call.permissions().requireSightOfTopic(resource.resourceName());
            Map<String, String> own = TopicSettings.own(TopicApi.existing(cluster, resource.resourceName()));
            return settings.describe(own).entrySet().stream()
                    .map(each -> entry(each, own.containsKey(each.getKey()))
                            .setConfigType(ConfigType.valueOf(requireNonNull(TopicSettings.KNOWN
                                                    .configKeys()
                                                    .get(each.getKey()))
                                            .type
                                            .name())
                                    .id()));
        }
        if (type != ConfigResource.Type.BROKER) {
            throw Errors.INVALID_REQUEST.exception("only topics and brokers have settings");
        }
        Map<String, String> broker = resource.resourceName().isEmpty()
                ? Map.of()
                : Map.of(
                        "auto.create.topics.enable", String.valueOf(autoCreateQueues > 0),
                        "num.partitions", String.valueOf(Math.max(1, autoCreateQueues)),
                        "default.replication.factor",
                                String.valueOf(cluster.directory()
                                        .shard(cluster.shard())
                                        .getBrokersCount()),
                        "log.retention.ms", String.valueOf(settings.shardAgeMillis()),
                        "message.max.bytes", String.valueOf(settings.maxBatchBytes()));
        return new TreeMap<>(broker)
                .entrySet().stream().map(each -> entry(each, false).setReadOnly(true));
    }

    private static DescribeConfigsResponseData.DescribeConfigsResourceResult entry(
            Map.Entry<String, String> setting, boolean isOwn) {
        return new DescribeConfigsResponseData.DescribeConfigsResourceResult()
                .setName(setting.getKey())
                .setValue(setting.getValue())
                .setConfigSource(TopicSettings.source(isOwn))
                .setDocumentation(null);
    }

    public CompletableFuture<AlterConfigsResponseData> replace(Call call, AlterConfigsRequestData request) {
        return Failures.inTurn(
                        request.resources(),
                        resource -> change(
                                        call,
                                        resource.resourceType(),
                                        resource.resourceName(),
                                        request.validateOnly(),
                                        own -> {
                                            own.clear();
                                            resource.configs()
                                                    .forEach(config -> own.put(config.name(), config.value()));
                                        })
                                .thenApply(error -> new AlterConfigsResponseData.AlterConfigsResourceResponse()
                                        .setResourceType(resource.resourceType())
                                        .setResourceName(resource.resourceName())
                                        .setErrorCode(error.error().code())
                                        .setErrorMessage(error.message())))
                .thenApply(new AlterConfigsResponseData()::setResponses);
    }

    public CompletableFuture<IncrementalAlterConfigsResponseData> alter(
            Call call, IncrementalAlterConfigsRequestData request) {
        return Failures.inTurn(
                        request.resources(),
                        resource -> change(
                                        call,
                                        resource.resourceType(),
                                        resource.resourceName(),
                                        request.validateOnly(),
                                        own -> resource.configs().forEach(config -> alter(own, config)))
                                .thenApply(
                                        error -> new IncrementalAlterConfigsResponseData.AlterConfigsResourceResponse()
                                                .setResourceType(resource.resourceType())
                                                .setResourceName(resource.resourceName())
                                                .setErrorCode(error.error().code())
                                                .setErrorMessage(error.message())))
                .thenApply(new IncrementalAlterConfigsResponseData()::setResponses);
    }

    private void alter(Map<String, String> own, IncrementalAlterConfigsRequestData.AlterableConfig config) {
        ConfigDef.ConfigKey known = TopicSettings.KNOWN.configKeys().get(config.name());
        switch (config.configOperation()) {
            case SET -> own.put(config.name(), config.value());
            case DELETE -> own.remove(config.name());
            case APPEND, SUBTRACT -> {
                if (known == null || known.type != ConfigDef.Type.LIST || config.value() == null) {
                    throw Errors.INVALID_CONFIG.exception(
                            Names.quote(config.name()) + " is no list, to add to or take from");
                }
                Set<String> items =
                        new LinkedHashSet<>(itemsOf(settings.describe(own).getOrDefault(config.name(), "")));
                itemsOf(config.value()).forEach(config.configOperation() == APPEND ? items::add : items::remove);
                own.put(config.name(), String.join(",", items));
            }
            default ->
                throw Errors.INVALID_REQUEST.exception(
                        "there is no operation " + config.configOperation() + " on a setting");
        }
    }

    private static List<String> itemsOf(String list) {
        return Stream.of(list.split(","))
                .map(String::strip)
                .filter(item -> !item.isEmpty())
                .toList();
    }

    /** Edits a topic's own settings. A refusal is the future's value, so the future never fails. */
    private CompletableFuture<ApiError> change(
            Call call, byte type, String name, boolean validateOnly, Consumer<Map<String, String>> edit) {
        return cluster.nameservers()
                .catchUp()
                .thenCompose(_ -> {
                    if (ConfigResource.Type.forId(type) != ConfigResource.Type.TOPIC) {
                        throw Errors.INVALID_REQUEST.exception(
                                "only a topic's settings can be changed here; a broker takes its own when it starts");
                    }
                    Topic topic = TopicApi.administered(cluster, call, name);
                    Map<String, String> own = TopicSettings.own(topic);
                    edit.accept(own);
                    AdminRequest.Builder change = AdminRequest.newBuilder()
                            .setConfigure(settings.apply(topic, own))
                            .setTopicVersion(TopicVersion.of(topic));
                    return validateOnly
                            ? CompletableFuture.completedFuture(true)
                            : cluster.administer(call, change).thenApply(_ -> true);
                })
                .handle((_, failure) ->
                        failure == null ? ApiError.NONE : Failures.ofChange(failure, Errors.INVALID_CONFIG));
    }
}

package io.keelmq.broker.directory;

import io.grpc.stub.StreamObserver;
import io.keelmq.broker.core.metadata.GroupListing;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.control.Done;
import io.keelmq.proto.shard.AdminRequest;
import io.keelmq.proto.shard.BrokerServiceGrpc;
import io.keelmq.proto.shard.CatalogVersion;
import io.keelmq.proto.shard.ClassicGroupGrant;
import io.keelmq.proto.shard.ClassicGroupSync;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.shard.Slot;
import io.keelmq.proto.wire.ProblemException;
import io.keelmq.proto.wire.Slots;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;

/**
 * A broker's calls to the active nameserver, from any thread. Each ends within a few seconds, on a thread that must not be held
 * up, and fails with a {@link ProblemException}.
 */
public record Nameservers(Link link, Directory directory) {
    private static final int CATCH_UP_SECONDS = 5;

    public interface Link {
        <T> CompletableFuture<T> call(BiConsumer<BrokerServiceGrpc.BrokerServiceStub, StreamObserver<T>> call);

        CompletableFuture<GroupListing> listGroups();
    }

    /** Completes once the directory has every change to the topics that was made before this call. */
    public CompletableFuture<?> catchUp() {
        return reach(link.call((stub, answer) -> stub.getCatalogVersion(Done.getDefaultInstance(), answer)));
    }

    /** Completes once the directory shows the change. */
    public CompletableFuture<?> administer(AdminRequest change) {
        return reach(link.call((stub, answer) -> stub.administer(change, answer)));
    }

    /** The shard that coordinates a group. */
    public CompletableFuture<ShardView> findCoordinator(String group) {
        if (directory.coordinatorOf(group) instanceof String shard) {
            return CompletableFuture.completedFuture(directory.shard(shard));
        }
        Slot slot = Slot.newBuilder().setNumber(Slots.of(group)).build();
        return link.<ShardView>call((stub, answer) -> stub.findSlot(slot, answer))
                .thenApply(view -> {
                    directory.update(view);
                    return view;
                });
    }

    public CompletableFuture<ClassicGroupGrant> sync(ClassicGroupSync group) {
        return link.call((stub, answer) -> stub.syncClassicGroup(group, answer));
    }

    private CompletableFuture<?> reach(CompletableFuture<CatalogVersion> told) {
        return told.thenCompose(catalog -> directory
                .reach(catalog.getVersion())
                .orTimeout(CATCH_UP_SECONDS, TimeUnit.SECONDS)
                .exceptionally(_ -> {
                    throw ProblemException.uncertain(
                            ProblemCode.CATALOG_BEHIND,
                            "this broker has yet to hear of the latest change to the topics");
                }));
    }
}

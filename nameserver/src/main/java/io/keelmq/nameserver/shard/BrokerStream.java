package io.keelmq.nameserver.shard;

import io.keelmq.nameserver.access.AccessFeed;
import io.keelmq.nameserver.catalog.Catalog;
import io.keelmq.nameserver.catalog.CatalogCursor;
import io.keelmq.nameserver.stream.Conversation;
import io.keelmq.nameserver.stream.Outbox;
import io.keelmq.nameserver.stream.PageBudget;
import io.keelmq.proto.base.CatalogPage;
import io.keelmq.proto.base.IdRange;
import io.keelmq.proto.base.Topic;
import io.keelmq.proto.shard.BrokerMessage;
import io.keelmq.proto.shard.BrokerUpdate;
import io.keelmq.proto.shard.Member;
import io.keelmq.proto.shard.Register;
import io.keelmq.proto.shard.ShardView;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.Names;
import io.keelmq.proto.wire.ProblemException;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One broker's stream: checks its registration, passes its messages to its shard, and feeds it the shard's topics. */
final class BrokerStream implements Conversation<BrokerMessage> {
    /** It is stored in the shard's znode, with those of the other replicas. */
    private static final int MAX_REGISTRATION_BYTES = 4 * 1024;

    private final Shards shards;
    private final Catalog catalog;
    private final AccessFeed accessFeed;
    private final Shards.Restores restores;
    private final ShardDirectory directory;
    private final Consumer<ShardView> views = this::sendView;
    private final Outbox<BrokerUpdate> outbox;
    private @Nullable Shard shard;
    private @Nullable CatalogCursor topics;
    private AccessFeed.@Nullable Follower access;
    private long versionSent = -1;
    private Member member = Member.getDefaultInstance();
    private boolean knowsForgottenIds;
    private boolean wantsDirectory;
    private boolean toldMasterLost;

    BrokerStream(Shards shards, Shards.Context context, Outbox<BrokerUpdate> outbox) {
        this.restores = context.restores();
        this.shards = shards;
        this.catalog = context.catalog();
        this.accessFeed = context.access();
        this.directory = context.directory();
        this.outbox = outbox;
    }

    @Override
    public void receive(BrokerMessage message) {
        if (shard == null) {
            if (!message.hasRegister()) {
                throw new IllegalArgumentException("a broker's stream must open with Register");
            }
            register(message.getRegister());
            return;
        }

        switch (message.getKindCase()) {
            case REGISTER -> throw new IllegalArgumentException("a broker's stream may have only one Register");
            case HEARTBEAT -> shard.heartbeat(member, message.getHeartbeat().getLog());
            case PROPOSAL -> shard.propose(member, message.getProposal());
            case RESIGNATION -> shard.resign(member, message.getResignation());
            case ACCESS_APPLIED -> Objects.requireNonNull(access).applied(message.getAccessApplied());
            case NAMES -> restores.takeBack(member, message.getNames());
            case KIND_NOT_SET -> {}
        }
    }

    /** A new version is sent even if it changed nothing here, since clients' requests name the version they need. */
    @Override
    public void resume() {
        try {
            // First, because a broker lets clients in once it has the catalog.
            while (access != null && access.hasNews()) {
                if (!outbox.hasRoom()) {
                    return;
                }
                send(BrokerUpdate.newBuilder().setAccess(access.nextPage()));
            }
            while (shard != null && topics != null && versionSent != catalog.version() && outbox.hasRoom()) {
                CatalogPage.Builder page = CatalogPage.newBuilder();
                topics.advance(page, new PageBudget());
                if (!wantsDirectory) {
                    keepOnlyIdsOfOtherShards(page, shard.name());
                }
                if (topics.isCurrent()) {
                    catalog.stamp(page);
                    markForgotten(page, restores.forgottenTopicIds(member.getDiskId()));
                    versionSent = catalog.version();
                }
                send(BrokerUpdate.newBuilder().setCatalog(page));
            }
        } catch (ProblemException problem) {
            fail(problem);
        }
    }

    @Override
    public void closed() {
        directory.unfollow(views);
        if (access != null) {
            access.close();
        }
        if (shard != null) {
            shard.detach(member, this);
        }
    }

    void send(BrokerUpdate.Builder update) {
        outbox.send(update.build());
    }

    private void sendView(ShardView view) {
        send(BrokerUpdate.newBuilder().setView(view));
    }

    void tellMasterLost(boolean lost) {
        if (lost != toldMasterLost) {
            toldMasterLost = lost;
            send(BrokerUpdate.newBuilder().setMasterLost(lost));
        }
    }

    void attachAs(Member admitted) {
        member = admitted;
    }

    Member member() {
        return member;
    }

    void fail(ProblemException problem) {
        outbox.fail(problem);
    }

    private void register(Register request) {
        check(request);
        restores.compare(request.getCounters());
        knowsForgottenIds = request.getLog().getFormatLevel() >= 2;
        shard = shards.attach(request, this);
        wantsDirectory = request.getWantsDirectory();
        if (wantsDirectory) {
            directory.follow(views);
        }
        access = accessFeed.follow(this::resume);
        topics = catalog.followAll();
        resume();
    }

    /** Release 1 takes every unlisted id up to the highest for deleted, so it is told of none from the first forgotten. */
    private void markForgotten(CatalogPage.Builder page, List<IdRange> forgotten) {
        page.addAllForgottenTopicIds(forgotten);
        if (!knowsForgottenIds && !forgotten.isEmpty()) {
            page.setHighestTopicId((int) forgotten.getFirst().getFirst() - 1);
        }
    }

    /**
     * A broker takes an id that it was not sent for a deleted topic's. So it is sent the ids of other shards' topics
     * too, since an expansion may bring any of them to its shard before it hears of that.
     */
    private static void keepOnlyIdsOfOtherShards(CatalogPage.Builder page, String shard) {
        for (int i = 0; i < page.getTopicsCount(); i++) {
            Topic topic = page.getTopics(i);
            if (topic.getPlacementsList().stream()
                    .noneMatch(range -> range.getShard().equals(shard))) {
                page.setTopics(i, Topic.newBuilder().setId(topic.getId()));
            }
        }
    }

    private static void check(Register request) {
        Names.shard(request.getShard());
        String name = Names.broker(request.getMember().getName());
        if (request.getSerializedSize() > MAX_REGISTRATION_BYTES) {
            throw new IllegalArgumentException("the registration of broker " + name + " takes "
                    + request.getSerializedSize() + " bytes, and the most is " + MAX_REGISTRATION_BYTES
                    + "; give it fewer listeners");
        }
        if (request.getMember().getDiskId().isEmpty() || !request.containsAddresses("")) {
            throw new IllegalArgumentException("broker " + name + " registered without a disk id or an address");
        }
        request.getAddressesMap().values().forEach(Address::parse);
        Address.parse(request.getReplicationAddress());
    }
}

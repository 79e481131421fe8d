package io.keelmq.broker.protocol.keel;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.core.BrokerCore;
import io.keelmq.broker.core.fetch.FetchSession;
import io.keelmq.broker.core.log.ColdPool;
import io.keelmq.broker.core.metadata.Authorizer;
import io.keelmq.broker.core.metadata.Catalog;
import io.keelmq.broker.network.RequestGate;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Response;
import io.keelmq.proto.metrics.Refusals;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A connection that has logged in. It keeps in step with its user's permissions and quota, and answers requests. */
final class ClientSession {
    private static final Logger LOG = LoggerFactory.getLogger(ClientSession.class);

    final ResponseWriter out;
    final FetchSession fetch;

    private final Channel channel;
    private final Login login;
    private final RequestGate gate;
    private final AccessList access;
    private final Catalog catalog;
    private final Refusals refusals;
    private final Runnable onUserChanged = this::refreshSoon;
    private Authorizer authorizer;
    private volatile boolean userChanged;

    ClientSession(
            Channel channel, Login login, RequestGate gate, BrokerCore core, AccessList access, Refusals refusals) {
        this.channel = channel;
        this.login = login;
        this.gate = gate;
        this.access = access;
        this.catalog = core.catalog;
        this.refusals = refusals;
        out = new ResponseWriter(channel, core, this::onRoom);
        fetch = core.fetch.open(channel, out);
        authorizer = allowing(new Permissions(login.user(), List.of()));
    }

    /** Allows nothing before this. Throws if the login has ended already. */
    void open() {
        access.watch(login.user(), onUserChanged);
        refresh();
    }

    /**
     * Throws if the login has ended. The nameserver may already have been told that a change is in force, so a request
     * must not overtake the task that applies it.
     */
    Authorizer authorizer() {
        if (userChanged) {
            refresh();
        }
        return authorizer;
    }

    /** Answers a write once the log has. Until then it counts against the connection's budget. */
    @SuppressWarnings("FutureReturnValueIgnored")
    <T> void answerWrite(
            Request request, int bodyBytes, CompletableFuture<T> write, Function<T, Response.Builder> answer) {
        int bytes = request.getSerializedSize() + bodyBytes;
        gate.onWrite(bytes);
        write.whenCompleteAsync(
                (result, failure) -> {
                    gate.onAnswered(bytes);
                    if (failure == null) {
                        respond(request, answer.apply(result));
                    } else {
                        refuse(request, ColdPool.causeOf(failure));
                    }
                    out.flush();
                },
                channel.eventLoop());
    }

    /** Answers a lookup, which the cold pool carries out. */
    <T> void answerLookup(
            Request request,
            List<Long> queues,
            Supplier<CompletableFuture<T>> lookup,
            Function<T, Response.Builder> answer) {
        Wire.checkQueueCount(queues.size(), ProblemCode.TOO_LARGE);
        fetch.lookUp(queues.size(), lookup, found -> respond(request, answer.apply(found)), e -> refuse(request, e));
    }

    /** The response leaves with the next flush or turn. */
    void respond(Request request, Response.Builder response) {
        if (response.hasProblem()) {
            refusals.count(response.getProblem());
        } else if (response.hasStored()) {
            response.getStored().getRefusalsList().forEach(batch -> refusals.count(batch.getProblem()));
        }
        if (request.getId() != 0 && channel.isActive()) {
            out.write(response.setId(request.getId()).build());
        }
    }

    /** A refused subscription with no id is pushed, which ends the connection: the reader would wait for ever. */
    void refuse(Request request, Throwable failure) {
        if (!(failure instanceof ProblemException refusal)) {
            LOG.error("Cannot answer a request of {}", channel.remoteAddress(), failure);
            refuse(
                    request,
                    ProblemException.retriable(
                            ProblemCode.INTERNAL, "the broker could not read its store: " + failure));
        } else if (request.getId() == 0 && (request.hasSubscribe() || request.hasUnsubscribe())) {
            channel.pipeline().fireExceptionCaught(refusal);
        } else {
            respond(request, Response.newBuilder().setProblem(refusal.problem()));
        }
    }

    void close() {
        access.unwatch(onUserChanged);
        fetch.close();
    }

    private void onRoom() {
        fetch.scheduleTurn();
    }

    private void refresh() {
        userChanged = false;
        // If the login has ended this throws, and requests that were read already may come before the close.
        authorizer = allowing(new Permissions(login.user(), List.of()));
        AccessList.Account account = access.account(login.user());
        authorizer = allowing(login.permissions(account == null ? null : account.user()));
        out.limitTo(account == null ? null : account.consume());
        fetch.restrictTo(authorizer);
        gate.limitSendsTo(account == null ? null : account.produce());
    }

    private Authorizer allowing(Permissions permissions) {
        return new Authorizer(login.user(), permissions, catalog, access::groupName);
    }

    private void refreshSoon() {
        userChanged = true;
        channel.eventLoop().execute(() -> {
            try {
                if (userChanged && channel.isActive()) {
                    refresh();
                }
            } catch (ProblemException ended) {
                channel.pipeline().fireExceptionCaught(ended);
            }
        });
    }
}

package io.keelmq.broker.connection;

import io.keelmq.broker.access.AccessList;
import io.keelmq.broker.access.Guard;
import io.keelmq.broker.connection.ClientPort.Services;
import io.keelmq.broker.read.ReadSession;
import io.keelmq.proto.auth.Login;
import io.keelmq.proto.wire.Permissions;
import io.keelmq.proto.wire.ProblemException;
import io.netty.channel.Channel;
import java.util.List;

/** A connection that has logged in, kept in step with its user's permissions and quota. */
final class Admission {
    final ReadSession reads;
    final Budget budget;
    final PacedSends sends;

    private final Channel channel;
    private final Services services;
    private final Login login;
    private final Runnable onUserChanged = this::refreshSoon;
    private Guard guard;

    Admission(Channel channel, Services services, Login login, Budget budget) {
        this.channel = channel;
        this.services = services;
        this.login = login;
        reads = services.reads().open(channel);
        this.budget = budget;
        sends = new PacedSends(channel, budget);
        guard = new Guard(new Permissions(login.user(), List.of()), services.catalog(), services.access());
    }

    /** Allows nothing before this. Throws if the login has ended already. */
    void open() {
        services.access().watch(login.user(), onUserChanged);
        refresh();
    }

    Guard guard() {
        return guard;
    }

    void close() {
        services.access().unwatch(onUserChanged);
        sends.close();
        reads.close();
    }

    private void refresh() {
        AccessList.Account account = services.access().account(login.user());
        guard = new Guard(
                login.permissions(account == null ? null : account.user()), services.catalog(), services.access());
        reads.restrict(guard::refusalToConsume, account == null ? null : account.consume());
        sends.limitTo(account == null ? null : account.produce());
    }

    private void refreshSoon() {
        channel.eventLoop().execute(() -> {
            try {
                if (channel.isActive()) {
                    refresh();
                }
            } catch (ProblemException ended) {
                channel.pipeline().fireExceptionCaught(ended);
            }
        });
    }
}

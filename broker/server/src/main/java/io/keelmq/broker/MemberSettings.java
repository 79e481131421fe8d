package io.keelmq.broker;

import static java.util.Objects.requireNonNull;

import io.keelmq.broker.cluster.Registration;
import io.keelmq.broker.kafka.KafkaSettings;
import io.keelmq.broker.network.ClientPort;
import io.keelmq.proto.auth.AuthSettings;
import io.keelmq.proto.config.ConfigException;
import io.keelmq.proto.config.Listeners;
import io.keelmq.proto.config.Setting;
import io.keelmq.proto.config.Settings;
import io.keelmq.proto.config.TlsSettings;
import io.keelmq.proto.http.StatusServer;
import io.keelmq.proto.tls.Tls;
import io.keelmq.proto.wire.Address;
import io.keelmq.proto.wire.ClusterSecret;
import io.keelmq.proto.wire.Names;
import io.keelmq.replication.Replication;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The settings that place a broker in its cluster: its names and its addresses. */
final class MemberSettings {
    private static final Setting<List<Address>> NAMESERVER =
            Setting.addresses("nameserver", "localhost:9876", "The cluster's nameservers.");
    private static final Setting<String> SHARD =
            new Setting<>("shard", "name", null, "The shard that this broker holds a replica of.", Names::shard);
    private static final Setting<String> NAME =
            new Setting<>("name", "name", null, "This broker's name, which it keeps across restarts.", Names::broker);
    private static final Setting<Address> LISTEN =
            Setting.address("listen", "127.0.0.1:10911", "Where clients connect.");
    private static final Setting<Address> ADVERTISE =
            Setting.address("advertise", null, "The address that clients are given; by default `listen`.");
    private static final Setting<Listeners> NAMED_ADVERTISE = Listeners.setting(
            "listeners.advertise",
            "The addresses that clients of the nameserver's named listeners are given, each of which must lead to"
                    + " `listen`.");
    private static final Setting<Address> REPLICATION_LISTEN =
            Setting.address("replication.listen", null, "Where slaves connect; by default one port above `listen`.");
    private static final Setting<Address> REPLICATION_ADVERTISE = Setting.address(
            "replication.advertise",
            null,
            "The address that slaves are given; by default `replication.listen`, with the host of `advertise` if it"
                    + " binds every interface.");
    private static final Setting<Boolean> READ_ONLY = Setting.flag(
            "read-only", "false", "Whether this is a slave that serves cold reads and is never waited for or elected.");
    private static final Setting<Integer> MIN_IN_SYNC = Setting.integer(
                    "min-in-sync",
                    null,
                    "How many replicas, itself included, must be in sync for a master to take writes; by default 1, and 2"
                            + " once three have been in sync together.")
            .between("1", "16");

    static final List<Setting<?>> ALL = List.of(
            NAMESERVER,
            SHARD,
            NAME,
            LISTEN,
            ADVERTISE,
            NAMED_ADVERTISE,
            REPLICATION_LISTEN,
            REPLICATION_ADVERTISE,
            READ_ONLY,
            MIN_IN_SYNC);

    private final Settings settings;
    private final String shard;
    private final String name;
    private final Listeners listeners;
    private final KafkaSettings kafka;
    private final ClusterSecret secret;
    private final Tls tls;

    /** Fails on what is missing before anything is bound or opened. */
    MemberSettings(Settings settings) throws IOException {
        this.settings = settings;
        this.shard = settings.get(SHARD);
        this.name = settings.get(NAME);
        this.listeners = settings.find(NAMED_ADVERTISE)
                .orElse(Listeners.NONE)
                .withDefault(advertised())
                .checkAdvertisable("broker");

        if (listen().port() > 65_533) {
            throw new ConfigException("listen: " + listen() + " leaves no room for the two ports above it");
        }
        AuthSettings.checkExposure(settings, List.of(LISTEN, REPLICATION_LISTEN, StatusServer.LISTEN));
        this.kafka = new KafkaSettings(settings);
        this.secret = AuthSettings.clusterSecret(settings);
        List<Address> reachedAt = new ArrayList<>(listeners.addresses());
        reachedAt.addAll(kafka.advertised().addresses());
        reachedAt.add(advertisedToSlaves(replicationListen()));
        this.tls = TlsSettings.read(settings, reachedAt);
    }

    String shard() {
        return shard;
    }

    KafkaSettings kafka() {
        return kafka;
    }

    ClusterSecret secret() {
        return secret;
    }

    Tls tls() {
        return tls;
    }

    Address listen() {
        return settings.get(LISTEN);
    }

    Address replicationListen() {
        return settings.find(REPLICATION_LISTEN).orElseGet(() -> listen().neighbour(1));
    }

    Registration registration(int boundPort, Map<String, ClientPort.Listener> boundKafka, Address boundReplication) {
        return new Registration(
                settings.get(NAMESERVER),
                shard,
                name,
                listeners.map((_, address) -> address.port() == 0 ? address.withPort(boundPort) : address),
                kafka.advertised()
                        .map((listener, address) -> address.port() == 0
                                ? address.withPort(
                                        requireNonNull(boundKafka.get(listener)).port())
                                : address),
                advertisedToSlaves(boundReplication),
                settings.get(READ_ONLY),
                settings.find(MIN_IN_SYNC).orElse(Replication.DEFAULT_MIN_IN_SYNC),
                secret,
                tls);
    }

    private Address advertisedToSlaves(Address replication) {
        return settings.find(REPLICATION_ADVERTISE)
                .orElse(replication.isWildcard() ? advertised().withPort(replication.port()) : replication);
    }

    private Address advertised() {
        return settings.find(ADVERTISE).orElseGet(this::listen);
    }
}

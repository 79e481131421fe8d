package io.keelmq.it.kafka;

import io.keelmq.it.cluster.Ports;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;

/** Apache Kafka itself: one process on loopback that is both broker and controller. */
final class RealKafka implements AutoCloseable {
    /** Of the users admin, who may do everything, and ann. */
    static final String SECRET = "the-long-secret-of-the-test-cluster";

    private final String address = freeAddress();
    private final String loginAddress = freeAddress();
    private final Child broker;

    RealKafka(Path directory) throws IOException {
        String settings = """
                node.id=1
                process.roles=broker,controller
                log.dirs=%1$s
                listeners=OPEN://%2$s,LOGIN://%3$s,CONTROLLER://%4$s
                listener.security.protocol.map=OPEN:PLAINTEXT,LOGIN:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
                inter.broker.listener.name=OPEN
                controller.listener.names=CONTROLLER
                controller.quorum.voters=1@%4$s
                sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
                listener.name.login.plain.sasl.jaas.config=%5$s.plain.PlainLoginModule required \
                    user_admin="%6$s" user_ann="%6$s";
                listener.name.login.scram-sha-256.sasl.jaas.config=%5$s.scram.ScramLoginModule required;
                listener.name.login.scram-sha-512.sasl.jaas.config=%5$s.scram.ScramLoginModule required;
                authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
                super.users=User:admin;User:ANONYMOUS
                offsets.topic.replication.factor=1
                offsets.topic.num.partitions=1
                group.initial.rebalance.delay.ms=0
                # Retention would take the messages to which tests give small timestamps.
                log.initial.task.delay.ms=3600000
                """.formatted(
                        directory.resolve("kafka-data"),
                        address,
                        loginAddress,
                        freeAddress(),
                        "org.apache.kafka.common.security",
                        SECRET);
        String file = Files.writeString(directory.resolve("kafka.properties"), settings)
                .toString();
        try (Child format =
                Programs.start("kafka.tools.StorageTool", "format", "-t", "a2VlbG1xLXRlc3QtMDAwMQ", "-c", file)) {
            format.finish();
        }
        broker = Programs.start("kafka.Kafka", file);
        try {
            broker.awaitThat("Kafka serves").until(this::serves);
        } catch (RuntimeException | Error failure) {
            broker.close();
            throw failure;
        }
    }

    /** Where anyone may do anything. */
    String address() {
        return address;
    }

    /** Where a user must log in. */
    String loginAddress() {
        return loginAddress;
    }

    @Override
    public void close() {
        broker.close();
    }

    private boolean serves() {
        try (var connection = new RawKafka(address)) {
            MetadataResponseData metadata = connection.call(new MetadataRequestData(), 12);
            return !metadata.brokers().isEmpty();
        }
    }

    private static String freeAddress() {
        return "127.0.0.1:" + Ports.free();
    }
}

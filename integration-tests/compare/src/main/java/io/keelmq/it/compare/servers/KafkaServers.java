package io.keelmq.it.compare.servers;

import io.keelmq.it.compare.load.Workload;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;

/** A broker that is also the controller, and on the pair a second broker. */
public final class KafkaServers extends Servers {
    static final List<String> LOGGING = List.of(
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
            "-Dorg.slf4j.simpleLogger.showDateTime=true");

    private static final String CLUSTER_ID = "Y29tcGFyZS1jbHVzdGVyMQ";
    private static final String SETTINGS = """
            controller.quorum.voters=1@127.0.0.1:9090
            controller.listener.names=CONTROLLER
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
            auto.create.topics.enable=false
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            group.initial.rebalance.delay.ms=0
            socket.send.buffer.bytes=-1
            socket.receive.buffer.bytes=-1
            replica.socket.receive.buffer.bytes=-1
            num.recovery.threads.per.data.dir=8
            log.segment.delete.delay.ms=0
            log.retention.bytes=536870912
            log.retention.check.interval.ms=30000
            replica.high.watermark.checkpoint.interval.ms=60000
            # These outlast the time for which it is stopped.
            broker.session.timeout.ms=3600000
            replica.lag.time.max.ms=3600000
            """;
    /** A broker that comes back cannot register until its last session has expired. */
    private static final String SHORT_SESSION = """
            broker.session.timeout.ms=3000
            broker.heartbeat.interval.ms=500
            """;

    public KafkaServers(Site site) {
        super("kafka", site);
    }

    @Override
    public void start(Workload workload) throws IOException, InterruptedException {
        for (int id = 1; id <= workload.replicas(); id++) {
            String name = "broker" + id;
            String file = write(name + ".properties", SETTINGS + identity(id));
            List<String> format = peerCommand(
                    List.of("-XX:TieredStopAtLevel=1"),
                    "kafka.tools.StorageTool",
                    "format",
                    "-t",
                    CLUSTER_ID,
                    "-c",
                    file);
            Child formatter = Child.server(log("format"), format, Map.of());
            formatter.awaitLine("Formatting ").process().waitFor();
            launch(name, peerCommand(peerBrokerOptions(workload), "kafka.Kafka", file), Map.of())
                    .awaitLine("Kafka Server started");
        }
    }

    @Override
    public void crashAndLaunch() throws IOException, InterruptedException {
        Files.writeString(site.data().resolve("broker1.properties"), SHORT_SESSION, StandardOpenOption.APPEND);
        super.crashAndLaunch();
    }

    @Override
    String address() {
        return "127.0.0.1:9091";
    }

    @Override
    List<String> libraryOptions() {
        return LOGGING;
    }

    private String identity(int id) {
        return """
                node.id=%d
                process.roles=%s
                listeners=PLAINTEXT://127.0.0.1:%d%s
                log.dirs=%s
                """.formatted(
                        id,
                        id == 1 ? "broker,controller" : "broker",
                        9090 + id,
                        id == 1 ? ",CONTROLLER://127.0.0.1:9090" : "",
                        site.data().resolve("broker" + id));
    }
}

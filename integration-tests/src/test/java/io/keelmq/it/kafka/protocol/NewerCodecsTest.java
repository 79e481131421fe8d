package io.keelmq.it.kafka.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.cli.dev.LocalCluster;
import io.keelmq.it.cluster.SharedCluster;
import io.keelmq.it.protocol.RawClient;
import io.keelmq.proto.batch.QueueId;
import io.keelmq.proto.data.Credit;
import io.keelmq.proto.data.QueuesStopped;
import io.keelmq.proto.data.Request;
import io.keelmq.proto.data.Subscribe;
import io.keelmq.proto.wire.Handshake;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Release 1's SDK takes a gzip or snappy batch for damage, and might skip it. */
class NewerCodecsTest {
    @RegisterExtension
    static final SharedCluster CLUSTER =
            new SharedCluster(shape -> shape.shards(1).set("kafka-listen", Clients.ANY_PORT));

    @Test
    void aReaderThatLacksACodecIsStoppedBeforeItsFirstBatch() throws Exception {
        LocalCluster servers = CLUSTER.servers();
        servers.awaitInSync();
        CLUSTER.client().admin().createTopic("orders", 1);
        Clients kafka = Clients.of(servers);
        kafka.send("orders", "plain");
        try (RawClient reader =
                new RawClient(servers.broker(servers.master("s1")).address())) {
            reader.hello(Handshake.hello(""));
            reader.call(Request.newBuilder()
                    .setSubscribe(
                            Subscribe.newBuilder().addQueues(QueueId.of(1, 0)).addOffsets(1)));
            reader.call(Request.newBuilder().setCredit(Credit.newBuilder().setBytes(1 << 20)));
            kafka.with("compression.type", "gzip").send("orders", "compressed");

            QueuesStopped stop = reader.exchange(new byte[0]).getQueuesStopped();
            assertThat(stop.getReason()).isEqualTo(QueuesStopped.Reason.DENIED);
            assertThat(stop.getMessage()).contains("upgrade");
        }
    }
}

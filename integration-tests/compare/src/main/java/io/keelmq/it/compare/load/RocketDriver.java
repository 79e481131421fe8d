package io.keelmq.it.compare.load;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.impl.MQClientAPIImpl;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.TopicConfig;
import org.apache.rocketmq.remoting.protocol.body.HARuntimeInfo;

/** RocketMQ's topics. */
final class RocketDriver implements Driver {
    static final String BROKER = "s1";

    private static final long TIMEOUT_MILLIS = 60_000;
    private static final Duration PAUSE = Duration.ofMillis(200);

    private final String nameserver;

    RocketDriver(String nameserver) {
        this.nameserver = nameserver;
    }

    @Override
    @SuppressWarnings("deprecation") // the only way to these requests without the tools' artifact
    public void createTopic(Workload workload) throws Exception {
        TopicConfig topic = new TopicConfig(workload.topic(), workload.queues(), workload.queues());
        // Stores and indexes a batch as one entry, as the other two do, in place of one entry for each message.
        // The index in RocksDB cannot do that.
        topic.setAttributes(Map.of("+queue.type", workload.huge() ? "SimpleCQ" : "BatchCQ"));
        DefaultMQProducer client = new DefaultMQProducer("admin");
        client.setNamesrvAddr(nameserver);
        client.start();
        try {
            MQClientAPIImpl api =
                    client.getDefaultMQProducerImpl().getMqClientFactory().getMQClientAPIImpl();
            int replicas = workload.replicas();
            await(() -> addresses(api).size() == replicas);
            // On the slave too, which copies topics only once a minute, and must know the type before the first
            // message.
            for (String broker : addresses(api).values()) {
                api.createTopic(broker, workload.topic(), topic, TIMEOUT_MILLIS);
            }
            await(() -> api.getTopicListFromNameServer(TIMEOUT_MILLIS)
                    .getTopicList()
                    .contains(workload.topic()));
            await(() -> replicas == 1 || hasSlaveInSync(api));
        } finally {
            client.shutdown();
        }
    }

    /** Leaves it idle: its messages are in the shared log, and a broker without the timer wheel fails the request. */
    @Override
    public void deleteTopic(Workload workload) {}

    @Override
    public Connection connect(Workload workload) throws MQClientException {
        RocketTarget target = new RocketTarget(nameserver, workload);
        return new Connection(target, target);
    }

    private static boolean hasSlaveInSync(MQClientAPIImpl api) throws Exception {
        return api.getBrokerHAStatus(addresses(api).get(0L), TIMEOUT_MILLIS).getHaConnectionInfo().stream()
                .anyMatch(HARuntimeInfo.HAConnectionRuntimeInfo::isInSync);
    }

    private static void await(Callable<Boolean> condition) throws Exception {
        while (!condition.call()) {
            Thread.sleep(PAUSE);
        }
    }

    private static Map<Long, String> addresses(MQClientAPIImpl api) throws Exception {
        var shard =
                api.getBrokerClusterInfo(TIMEOUT_MILLIS).getBrokerAddrTable().get(BROKER);
        return shard == null ? Map.of() : shard.getBrokerAddrs();
    }
}

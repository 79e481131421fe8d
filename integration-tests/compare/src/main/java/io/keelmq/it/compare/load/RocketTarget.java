package io.keelmq.it.compare.load;

import io.keelmq.cli.bench.Target;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.exception.MQClientException;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.jspecify.annotations.Nullable;

/** RocketMQ's producer and group consumer, tuned for a workload. */
final class RocketTarget implements Target, AutoCloseable {
    private static final int MIB = 1024 * 1024;

    private final String topic;
    private final DefaultMQProducer producer;
    private final RocketBatcher batcher;
    private final DefaultMQPushConsumer consumer;

    RocketTarget(String nameserver, Workload workload) throws MQClientException {
        topic = workload.topic();
        producer = new DefaultMQProducer(topic + "-producer");
        producer.setNamesrvAddr(nameserver);
        producer.setSendMsgTimeout(120_000);
        producer.setRetryTimesWhenSendAsyncFailed(0);
        producer.start();
        batcher = new RocketBatcher(producer, workload);
        consumer = new DefaultMQPushConsumer(topic);
        consumer.setNamesrvAddr(nameserver);
    }

    @Override
    public void send(int queue, byte[] body, BiConsumer<@Nullable Object, @Nullable Throwable> outcome) {
        batcher.add(queue, body.clone(), outcome);
    }

    @Override
    @SuppressWarnings("deprecation") // the only way to the delay after a failed pull
    public void tail(Consumer<byte[]> bodies, Consumer<Throwable> failure) {
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        // One thread keeps each queue's order, without the locks on the broker that an orderly listener takes.
        consumer.setConsumeThreadMin(1);
        consumer.setConsumeThreadMax(1);
        consumer.setConsumeMessageBatchMaxSize(1024);
        consumer.setPullBatchSize(1024);
        consumer.setPullBatchSizeInBytes(4 * MIB);
        consumer.setPullThresholdForQueue(65_535);
        consumer.setConsumeConcurrentlyMaxSpan(65_535);
        // Every pull commits too; the timer's commits cost a request for each queue.
        consumer.setPersistConsumerOffsetInterval(600_000);
        // The pulls that wait time out while the system is stopped, and must be back before its next run.
        consumer.getDefaultMQPushConsumerImpl().setPullTimeDelayMillsWhenException(50);
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, _) -> {
            messages.forEach(message -> bodies.accept(message.getBody()));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        try {
            consumer.subscribe(topic, "*");
            consumer.start();
        } catch (MQClientException e) {
            failure.accept(e);
        }
    }

    @Override
    public void close() {
        batcher.close();
        consumer.shutdown();
        producer.shutdown();
    }
}

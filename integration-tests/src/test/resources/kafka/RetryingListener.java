import java.io.PrintStream;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.kafka.annotation.BackOff;
import org.springframework.kafka.annotation.DltHandler;
import org.springframework.kafka.annotation.EnableKafka;
import org.springframework.kafka.annotation.KafkaListener;
import org.springframework.kafka.annotation.RetryableTopic;
import org.springframework.kafka.config.ConcurrentKafkaListenerContainerFactory;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.core.DefaultKafkaProducerFactory;
import org.springframework.kafka.core.KafkaAdmin;
import org.springframework.kafka.core.KafkaTemplate;
import org.springframework.scheduling.concurrent.ThreadPoolTaskScheduler;

/** {@code RetryingListener ADDRESSES} prints each attempt at an order, until its input ends. */
@EnableKafka
@Configuration(proxyBeanMethods = false)
public class RetryingListener {
    private static final PrintStream OUT = System.out;
    private static String addresses;

    public static void main(String[] arguments) throws Exception {
        addresses = arguments[0];
        System.setOut(System.err);
        try (var _ = new AnnotationConfigApplicationContext(RetryingListener.class, Orders.class)) {
            System.in.readAllBytes();
        }
    }

    @Bean
    KafkaAdmin admin() {
        return new KafkaAdmin(Map.of("bootstrap.servers", addresses));
    }

    @Bean
    KafkaTemplate<String, String> kafkaTemplate() {
        return new KafkaTemplate<>(new DefaultKafkaProducerFactory<>(
                Map.of("bootstrap.servers", addresses), new StringSerializer(), new StringSerializer()));
    }

    @Bean
    ConcurrentKafkaListenerContainerFactory<String, String> kafkaListenerContainerFactory() {
        var factory = new ConcurrentKafkaListenerContainerFactory<String, String>();
        factory.setConsumerFactory(new DefaultKafkaConsumerFactory<>(
                Map.of("bootstrap.servers", addresses, "auto.offset.reset", "earliest"),
                new StringDeserializer(),
                new StringDeserializer()));
        return factory;
    }

    @Bean
    ThreadPoolTaskScheduler scheduler() {
        return new ThreadPoolTaskScheduler();
    }

    /** Fails a flaky order once, and a poisoned one always. */
    public static class Orders {
        @RetryableTopic(attempts = "3", backOff = @BackOff(delay = 100, multiplier = 2), numPartitions = "2")
        @KafkaListener(topics = "orders", groupId = "billing")
        public void bill(ConsumerRecord<String, String> order) {
            OUT.println(order.value() + " from " + order.topic());
            if (order.value().equals("poisoned") || (order.value().equals("flaky") && order.topic().equals("orders"))) {
                throw new IllegalStateException("no such customer");
            }
        }

        @DltHandler
        public void giveUp(ConsumerRecord<String, String> order) {
            OUT.println(order.value() + " from " + order.topic());
        }
    }
}

import java.util.List;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Grouped;
import org.apache.kafka.streams.kstream.Materialized;

/** {@code WordCount ADDRESSES STATE_DIRECTORY GUARANTEE} counts the words of "lines" into "counts", until its input ends. */
public class WordCount {
    public static void main(String[] arguments) throws Exception {
        var settings = new Properties();
        settings.put("application.id", "count");
        settings.put("bootstrap.servers", arguments[0]);
        settings.put("state.dir", arguments[1]);
        settings.put("processing.guarantee", arguments[2]);
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);
        // Both are half a minute by default.
        settings.put("commit.interval.ms", 200);
        settings.put("repartition.purge.interval.ms", 200);

        var topology = new StreamsBuilder();
        topology.<String, String>stream("lines")
                .flatMapValues(line -> List.of(line.split(" ")))
                .groupBy((_, word) -> word, Grouped.as("words"))
                .count(Materialized.as("totals"))
                .toStream()
                .mapValues(count -> count.toString())
                .to("counts");

        var streams = new KafkaStreams(topology.build(), settings);
        streams.setStateListener((state, _) -> {
            if (state == KafkaStreams.State.ERROR) {
                Runtime.getRuntime().halt(1);
            }
        });
        streams.start();
        System.in.readAllBytes();
        // Otherwise the next run would wait for this member's session to expire.
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
    }
}

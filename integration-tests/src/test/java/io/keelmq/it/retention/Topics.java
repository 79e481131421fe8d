package io.keelmq.it.retention;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.awaitility.Awaitility.await;

import io.keelmq.client.Admin;
import io.keelmq.client.Gap;
import io.keelmq.client.KeelClient;
import io.keelmq.client.KeelException;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.ProcessCluster;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.assertj.core.api.Assertions;
import org.awaitility.core.ConditionFactory;

/** Sends numbered messages whose text can be found on a disk, and reads topics back. */
public final class Topics implements AutoCloseable {
    static final int BODY_BYTES = 4_000;

    /** What the readers were told they had skipped. */
    final List<Gap> gaps = new ArrayList<>();

    final Admin admin;
    final Producer producer;
    private final KeelClient client;
    private final Map<String, Integer> sent = new HashMap<>();

    Topics(KeelClient client) {
        this.client = client;
        admin = client.admin();
        producer = client.producer().sendTimeout(ProcessCluster.PATIENCE).build();
    }

    static ConditionFactory patiently() {
        return await().atMost(ProcessCluster.PATIENCE)
                .pollInSameThread()
                .pollDelay(Duration.ZERO)
                .ignoreExceptionsMatching(e -> e instanceof KeelException
                        || e instanceof NoSuchFileException
                        || e instanceof UncheckedIOException);
    }

    static String word(String topic, int number) {
        return "<" + topic + "#" + number + ">";
    }

    static List<String> words(String topic, int from, int to) {
        return IntStream.range(from, to).mapToObj(number -> word(topic, number)).toList();
    }

    static String wordOf(ReceivedMessage message) {
        return message.bodyText().strip();
    }

    /** The files of a broker that hold this text. */
    public static List<Path> filesWith(Path directory, String text) throws IOException {
        List<Path> found = new ArrayList<>();
        for (Path file : filesIn(directory)) {
            try {
                if (Files.readString(file, StandardCharsets.ISO_8859_1).contains(text)) {
                    found.add(file);
                }
            } catch (NoSuchFileException e) {
                passOverKeyFile(file, e);
            }
        }
        return found;
    }

    static List<Path> filesIn(Path directory) throws IOException {
        List<Path> files = new ArrayList<>();
        if (Files.exists(directory)) {
            Files.walkFileTree(directory, new SimpleFileVisitor<>() {
                @Override
                public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) {
                    files.add(file);
                    return FileVisitResult.CONTINUE;
                }

                @Override
                public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
                    passOverKeyFile(file, e);
                    return FileVisitResult.CONTINUE;
                }
            });
        }
        return files.stream().sorted().toList();
    }

    /** A running broker makes and deletes these in the background, so one may be gone a moment after it was listed. */
    private static void passOverKeyFile(Path file, IOException failure) throws IOException {
        if (!(failure instanceof NoSuchFileException && file.getParent().endsWith("keys"))) {
            throw failure;
        }
    }

    /** The topic's next message. */
    Message.Builder next(String topic) {
        int number = sent.merge(topic, 1, Integer::sum) - 1;
        return Message.to(topic)
                .tag(number % 2 == 0 ? "even" : "odd")
                .body(("%-" + BODY_BYTES + "s").formatted(word(topic, number)));
    }

    int sent(String topic) {
        return sent.getOrDefault(topic, 0);
    }

    /** To the topic's first queue, in batches of ten at most. */
    void send(String topic, int count) {
        for (int i = 1; i <= count; i++) {
            var _ = producer.send(next(topic).queue(0).build());
            if (i % 10 == 0 || i == count) {
                producer.flush();
            }
        }
    }

    Reader.Builder reader(String topic) {
        return client.reader()
                .subscribe(topic)
                .startFrom(Start.earliest())
                .until(Start.latest())
                .onGap(gaps::add);
    }

    List<String> read(String topic) {
        return drain(reader(topic)).stream().map(Topics::wordOf).toList();
    }

    public static List<ReceivedMessage> drain(Reader.Builder builder) {
        List<ReceivedMessage> messages = new ArrayList<>();
        try (Reader reader = builder.build()) {
            await().atMost(ProcessCluster.PATIENCE)
                    .pollInSameThread()
                    .pollDelay(Duration.ZERO)
                    .pollInterval(Duration.ofMillis(1))
                    .until(() -> {
                        reader.poll(Duration.ofMillis(100)).forEach(messages::add);
                        return reader.isAtEnd();
                    });
        }
        return messages;
    }

    /** What a reader that builds a table from the topic ends up with. */
    Map<String, String> table(String topic) {
        Map<String, String> table = new HashMap<>();
        drain(reader(topic))
                .forEach(message -> table.compute(
                        new String(message.key(), UTF_8), (_, _) -> message.hasBody() ? wordOf(message) : null));
        return table;
    }

    long earliest(String topic) {
        return admin.offsets(topic).getFirst().earliest();
    }

    @Override
    public void close() {
        producer.close();
    }

    /** Sends at about a megabyte a second, and returns the first refusal. */
    Throwable sendUntilRefused(String topic) {
        try (Producer impatient =
                client.producer().sendTimeout(Duration.ofSeconds(5)).build()) {
            return patiently()
                    .until(
                            () -> {
                                IntStream.range(0, 25).forEach(_ -> {
                                    var _ = impatient.send(next(topic).build());
                                });
                                return Assertions.catchThrowable(impatient::flush);
                            },
                            Objects::nonNull);
        }
    }
}

package io.keelmq.it.reads;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.client.KeelClient;
import io.keelmq.client.Reader;
import io.keelmq.client.ReceivedMessage;
import io.keelmq.client.ReplicaPolicy;
import io.keelmq.client.Start;
import io.keelmq.it.cluster.Jvm;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A reader that replays a topic in a JVM of its own, so that its garbage does not pause the live traffic's. It starts
 * over whenever it reaches the end, answers each line of input with the bytes read so far, and ends with its input.
 */
public final class ReplayProcess implements AutoCloseable {
    private static final String PROGRESS = "replayed ";

    private final Process process;
    private final BufferedReader output;

    ReplayProcess(String nameservers, String topic, ReplicaPolicy policy) {
        process = Jvm.start(new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "--enable-native-access=ALL-UNNAMED",
                        "--sun-misc-unsafe-memory-access=allow",
                        "-Xmx512m",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        ReplayProcess.class.getName(),
                        nameservers,
                        topic,
                        policy.name())
                .redirectError(Redirect.INHERIT));
        output = process.inputReader(UTF_8);
    }

    /** The bytes of message bodies. */
    long bytesRead() throws IOException {
        process.getOutputStream().write('\n');
        process.getOutputStream().flush();
        for (String line = output.readLine(); line != null; line = output.readLine()) {
            if (line.startsWith(PROGRESS)) {
                return Long.parseLong(line.substring(PROGRESS.length()));
            }
        }
        throw new IOException("the replay ended early; its error is above");
    }

    @Override
    public void close() throws InterruptedException {
        process.destroyForcibly().waitFor();
    }

    public static void main(String[] arguments) throws IOException {
        AtomicLong bytes = new AtomicLong();
        Thread.ofPlatform()
                .daemon()
                .uncaughtExceptionHandler((_, failure) -> {
                    System.err.println("The replay failed: " + failure);
                    System.exit(1);
                })
                .start(() -> replay(arguments[0], arguments[1], ReplicaPolicy.valueOf(arguments[2]), bytes));
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        while (input.readLine() != null) {
            System.out.println(PROGRESS + bytes.get());
        }
        System.exit(0);
    }

    private static void replay(String nameservers, String topic, ReplicaPolicy policy, AtomicLong bytes) {
        KeelClient keel = KeelClient.builder(nameservers)
                .connectTimeout(Duration.ofMinutes(1))
                .connect();
        while (true) {
            try (Reader reader = keel.reader()
                    .subscribe(topic)
                    .replicaPolicy(policy)
                    .until(Start.latest())
                    .build()) {
                while (!reader.isAtEnd()) {
                    long polled = 0;
                    for (ReceivedMessage message : reader.poll(Duration.ofSeconds(1))) {
                        polled += message.body().length;
                    }
                    bytes.addAndGet(polled);
                }
            }
        }
    }
}

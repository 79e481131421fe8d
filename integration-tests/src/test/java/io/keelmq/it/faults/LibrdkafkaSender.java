package io.keelmq.it.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.it.cluster.Jvm;
import io.keelmq.it.faults.History.Outcome;
import io.keelmq.it.faults.History.Place;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** A producer of librdkafka, in a process that runs {@code faults/produce.py}. That script describes what the two exchange. */
final class LibrdkafkaSender implements KafkaSender {
    /** A Python that has confluent_kafka. {@code .ci/run} puts Debian's on the PATH under this name. */
    static final String PYTHON = "python3-kafka";

    private final Process process;
    private final DataOutputStream messages;
    private final Map<Long, Consumer<Outcome>> pending = new ConcurrentHashMap<>();
    private final Path log;
    private long nextNumber;
    private volatile long requests;

    LibrdkafkaSender(String bootstrap, Path log) throws IOException {
        this.log = log;
        try (InputStream script = getClass().getResourceAsStream("/faults/produce.py")) {
            String source = new String(script.readAllBytes(), UTF_8);
            process = Jvm.start(new ProcessBuilder(PYTHON, "-u", "-c", source, bootstrap, KafkaWorkload.TOPIC)
                    .redirectError(log.toFile()));
        }
        messages = new DataOutputStream(process.getOutputStream());
        Thread.ofPlatform()
                .daemon()
                .name("librdkafka-reports")
                .start(() -> process.inputReader(UTF_8).lines().forEach(this::onReport));
    }

    @Override
    public void send(int partition, byte[] body, Consumer<Outcome> outcome) throws IOException {
        pending.put(nextNumber, outcome);
        try {
            messages.writeLong(nextNumber++);
            messages.writeInt(partition);
            messages.writeInt(body.length);
            messages.write(body);
            messages.flush();
        } catch (IOException e) {
            throw new IOException("the producer's process has ended; see " + log, e);
        }
    }

    @Override
    public long requests() {
        return requests;
    }

    @Override
    public void close() {
        // Through the handle, which leaves the pipes open for the thread that reads them to their end.
        process.toHandle().destroyForcibly();
        process.onExit().join();
    }

    private void onReport(String line) {
        String[] words = line.split(" ", 4);
        long number = Long.parseLong(words[1]);
        switch (words[0]) {
            case "requests" -> requests = number;
            case "stored" ->
                pending.remove(number)
                        .accept(new History.Acknowledged(
                                new Place(Integer.parseInt(words[2]), Long.parseLong(words[3]))));
            default -> pending.remove(number).accept(new History.Failed(true, line));
        }
    }
}

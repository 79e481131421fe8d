package io.keelmq.cli.messages;

import io.keelmq.cli.terminal.ClientOptions;
import io.keelmq.cli.terminal.CommandException;
import io.keelmq.cli.terminal.Terminal;
import io.keelmq.cli.terminal.Words;
import io.keelmq.client.Compression;
import io.keelmq.client.Durability;
import io.keelmq.client.KeelClient;
import io.keelmq.client.Message;
import io.keelmq.client.Producer;
import io.keelmq.proto.wire.Limits;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "produce", description = "Send each line of a file, or of standard input, as a message.")
public final class ProduceCommand implements Callable<Integer> {
    enum Format {
        LINES,
        JSONL
    }

    /** Room for the largest message in Base64, or with many escapes. */
    private static final int MAX_JSON_LINE_BYTES = 30 << 20;

    private final Terminal terminal;

    @Parameters(index = "0", paramLabel = "TOPIC")
    private String topic = "";

    @Parameters(index = "1", arity = "0..1", paramLabel = "FILE", description = "Default: standard input.")
    private Path file = Path.of("-");

    @Option(names = "--key", paramLabel = "KEY", description = "One key keeps the messages in one queue, in order.")
    private @Nullable String key;

    @Option(names = "--tag", paramLabel = "TAG", description = "A label that consumers can filter by.")
    private @Nullable String tag;

    @Option(names = "--header", paramLabel = "NAME=VALUE", description = "A header for every message.")
    private Map<String, String> headers = new LinkedHashMap<>();

    @Option(names = "--durability", paramLabel = "memory|safe|disk", description = "Default: disk.")
    private Durability durability = Durability.DISK;

    @Option(names = "--compression", paramLabel = "none|lz4|zstd|gzip|snappy", description = "Default: none.")
    private Compression compression = Compression.NONE;

    @Option(
            names = "--format",
            paramLabel = "lines|jsonl",
            description = "A line is a body (the default), or an object as 'consume --json' prints it.")
    private Format format = Format.LINES;

    @Option(names = "--exact", description = "Keep a byte order mark, and the CR of each CRLF.")
    private boolean exact;

    @Option(names = "--skip-blank", description = "Skip lines that are empty or all spaces.")
    private boolean skipBlank;

    @Mixin
    private final ScheduleOptions schedule = new ScheduleOptions();

    @Option(
            names = "--schedule-id",
            paramLabel = "ID",
            description = "Name a single scheduled message, to cancel or move it by.")
    private @Nullable String scheduleId;

    @Mixin
    private final ClientOptions client = new ClientOptions();

    /** Held for each send, so that none begins or goes uncounted once the command has stopped. */
    private final Object sendLock = new Object();

    private volatile boolean stopRequested;
    private boolean notedBlank;

    public ProduceCommand(Terminal terminal) {
        this.terminal = terminal;
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        if (!schedule.isGiven() && scheduleId != null) {
            throw new CommandException("--schedule-id needs --delay or --deliver-at");
        }
        Acknowledgements sends = new Acknowledgements();
        try (InputStream input = open();
                KeelClient keel = client.connect()) {
            int queues = keel.admin().describeTopic(topic).queues();
            try (Producer producer = client.producer(keel)
                    .durability(durability)
                    .compression(compression)
                    .build()) {
                sendUntilStopped(input, queues, producer, sends);
            } catch (CommandException cutShort) {
                sends.requireAll();
                throw new CommandException(cutShort.getMessage() + " (" + sends + ")", cutShort);
            }
        }
        sends.requireAll();
        terminal.say((schedule.isGiven() ? "Scheduled " : "Sent ") + Words.count(sends.acknowledged(), "message")
                + " to " + topic + ".");
        return 0;
    }

    private InputStream open() throws IOException {
        if (file.toString().equals("-")) {
            return terminal.in();
        }
        if (Files.isDirectory(file)) {
            throw new CommandException(file + " is a directory; give a file");
        }
        return Files.newInputStream(file);
    }

    /** Reads on another thread, since nothing wakes one that waits for standard input. */
    private void sendUntilStopped(InputStream input, int queues, Producer producer, Acknowledgements sends)
            throws IOException, InterruptedException {
        FutureTask<Boolean> reading = new FutureTask<>(() -> {
            sendLines(input, queues, producer, sends);
            return true;
        });
        terminal.onStop(() -> {
            stopRequested = true;
            synchronized (sendLock) {
                reading.cancel(false);
            }
        });
        Thread.ofPlatform().name("keelmq-input").daemon().start(reading);
        try {
            reading.get();
        } catch (CancellationException stopped) {
            throw stoppedEarly();
        } catch (ExecutionException e) {
            switch (e.getCause()) {
                case IOException unreadable -> throw unreadable;
                case RuntimeException failure -> throw failure;
                case null, default -> throw new IllegalStateException(e);
            }
        }
    }

    private static CommandException stoppedEarly() {
        return new CommandException("stopped before the end of the input");
    }

    private void sendLines(InputStream input, int queues, Producer producer, Acknowledgements sends)
            throws IOException {
        boolean json = format == Format.JSONL;
        LineReader lines = new LineReader(input, json ? MAX_JSON_LINE_BYTES : Limits.MAX_MESSAGE_BYTES, exact);
        boolean sentOne = false;
        for (byte[] line; !sends.anyFailed() && (line = lines.next()) != null; ) {
            if (isBlank(line)) {
                if (json || skipBlank) {
                    continue;
                }
                noteBlank(lines.lineNumber());
            }
            if (sentOne && scheduleId != null) {
                throw new CommandException("line " + lines.lineNumber()
                        + " would replace the message before it, since --schedule-id names one; give each its own id");
            }
            sentOne = true;
            Message.Builder defaults = defaults();
            try {
                Message message = json
                        ? JsonLineParser.parse(line, defaults, queues)
                        : defaults.body(line).build();
                synchronized (sendLock) {
                    if (stopRequested) {
                        throw stoppedEarly();
                    }
                    sends.track(lines.lineNumber(), producer.send(message));
                }
            } catch (IllegalArgumentException e) {
                throw new CommandException("line " + lines.lineNumber() + ": " + e.getMessage(), e);
            }
            if (line.length > Limits.SMALL_MESSAGE_BYTES) {
                // It may be above its broker's limit, and then no later line is to be sent.
                producer.flush();
            }
        }
    }

    /** It may be data or an editor's leftover, and only the user knows which. */
    private void noteBlank(long lineNumber) throws IOException {
        if (!notedBlank && !exact) {
            notedBlank = true;
            terminal.say("Line " + lineNumber + " is blank. Blank lines are sent too, unless you add --skip-blank.");
        }
    }

    private Message.Builder defaults() {
        Message.Builder message = Message.to(topic);
        if (key != null) {
            message.key(key);
        }
        if (tag != null) {
            message.tag(tag);
        }
        headers.forEach(message::header);
        schedule.applyTo(message);
        if (scheduleId != null) {
            message.scheduleId(scheduleId);
        }
        return message;
    }

    private static boolean isBlank(byte[] line) {
        for (byte character : line) {
            if (character != ' ' && character != '\t' && character != '\r') {
                return false;
            }
        }
        return true;
    }
}

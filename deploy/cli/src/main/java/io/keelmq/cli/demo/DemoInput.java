package io.keelmq.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.keelmq.cli.messages.LineReader;
import io.keelmq.cli.terminal.CommandException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** The demo's messages: a file's lines, and after the last its first ones again, for as long as more are needed. */
final class DemoInput implements AutoCloseable {
    /** A longer line is sent in pieces. */
    private static final int PIECE_BYTES = 256 * 1024;

    private static final long KEPT_BYTES = 16 * 1024 * 1024;
    private static final int BYTES_PER_KEPT_LINE = 32;
    private static final int MADE_UP_ORDERS = 20_000;

    private final InputStream in;
    private final LineReader lines;
    private final List<byte[]> kept = new ArrayList<>();
    private long keptBytes;
    private boolean readThrough;
    private int nextKept;

    private DemoInput(InputStream in) {
        this.in = in;
        this.lines = LineReader.cutting(in, PIECE_BYTES);
    }

    static DemoInput of(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw new CommandException(file + " is a directory; give a file, or none for made-up orders");
        }
        return new DemoInput(Files.newInputStream(file));
    }

    static DemoInput orders() {
        List<String> states = List.of("placed", "paid", "packed", "shipped");
        SplittableRandom random = new SplittableRandom(1);
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (int order = 1; order <= MADE_UP_ORDERS; order++) {
            String line = "{\"order\":\"o-" + order + "\",\"customer\":\"c-" + random.nextInt(5_000)
                    + "\",\"item\":\"sku-" + random.nextInt(100_000) + "\",\"cents\":" + random.nextInt(100, 50_000)
                    + ",\"state\":\"" + states.get(random.nextInt(states.size())) + "\"}\n";
            text.writeBytes(line.getBytes(UTF_8));
        }
        return new DemoInput(new ByteArrayInputStream(text.toByteArray()));
    }

    /** An empty file counts as one empty line. */
    byte[] next() throws IOException {
        byte[] line = readThrough ? null : lines.next();
        if (line != null) {
            if (keptBytes < KEPT_BYTES) {
                kept.add(line);
                keptBytes += line.length + BYTES_PER_KEPT_LINE;
            }
            return line;
        }
        readThrough = true;
        if (kept.isEmpty()) {
            return new byte[0];
        }
        line = kept.get(nextKept);
        nextKept = (nextKept + 1) % kept.size();
        return line;
    }

    boolean isReadThrough() {
        return readThrough;
    }

    @Override
    public void close() throws IOException {
        in.close();
    }
}

package io.keelmq.cli.messages;

import io.keelmq.cli.terminal.CommandException;
import io.keelmq.proto.config.Sizes;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Splits a stream into lines of bytes, without decoding them. It returns each line as soon as it has arrived, and its
 * memory is bounded by the longest line allowed.
 */
public final class LineReader {
    private static final int FIRST_CAPACITY = 256 * 1024;
    private static final byte[] UTF_8_MARK = {(byte) 0xEF, (byte) 0xBB, (byte) 0xBF};
    private static final byte[] UTF_16LE_MARK = {(byte) 0xFF, (byte) 0xFE};
    private static final byte[] UTF_16BE_MARK = {(byte) 0xFE, (byte) 0xFF};
    private static final int MARK_AND_LINE_END_BYTES = UTF_8_MARK.length + 2;

    private final InputStream in;
    private final int maxLineBytes;
    private final boolean exact;
    private final boolean cutsLongLines;

    private byte[] buffer = new byte[FIRST_CAPACITY];
    private int start;
    private int end;
    private boolean ended;
    private long lineNumber;

    /** Unless {@code exact}, it drops what Windows adds to text: a byte order mark, and the CR of each CRLF. */
    LineReader(InputStream in, int maxLineBytes, boolean exact) {
        this(in, maxLineBytes, exact, false);
    }

    private LineReader(InputStream in, int maxLineBytes, boolean exact, boolean cutsLongLines) {
        this.in = in;
        this.maxLineBytes = maxLineBytes;
        this.exact = exact;
        this.cutsLongLines = cutsLongLines;
    }

    /** A reader that takes any bytes: it keeps them exactly, and returns a long line in pieces. */
    public static LineReader cutting(InputStream in, int pieceBytes) {
        return new LineReader(in, pieceBytes, true, true);
    }

    /** The number of the line last returned, from 1. */
    long lineNumber() {
        return lineNumber;
    }

    /** The next line without its end, or null after the last. */
    public byte @Nullable [] next() throws IOException {
        int scanned = 0;
        while (true) {
            int scanEnd = cutsLongLines ? Math.min(end, start + maxLineBytes + 1) : end;
            for (int i = start + scanned; i < scanEnd; i++) {
                if (buffer[i] == '\n') {
                    return take(i, i + 1);
                }
            }
            scanned = scanEnd - start;
            if (cutsLongLines && scanned > maxLineBytes) {
                return take(start + maxLineBytes, start + maxLineBytes);
            }
            if (!fill()) {
                boolean onlyAMark = lineNumber == 0 && !exact && scanned == UTF_8_MARK.length && startsWith(UTF_8_MARK);
                return scanned == 0 || onlyAMark ? null : take(end, end);
            }
        }
    }

    private byte[] take(int lineEnd, int nextStart) {
        if (!exact && lineNumber == 0) {
            skipByteOrderMark();
            refuseReturnsAsLineEnds(lineEnd);
        }
        boolean dropsReturn = !exact && lineEnd > start && buffer[lineEnd - 1] == '\r';
        byte[] line = Arrays.copyOfRange(buffer, start, dropsReturn ? lineEnd - 1 : lineEnd);
        if (line.length > maxLineBytes) {
            throw tooLong();
        }
        start = nextStart;
        lineNumber++;
        return line;
    }

    private void skipByteOrderMark() {
        if (startsWith(UTF_16LE_MARK) || startsWith(UTF_16BE_MARK)) {
            throw new CommandException("line 1 starts with a UTF-16 byte order mark; save the file as UTF-8");
        }
        if (startsWith(UTF_8_MARK)) {
            start += UTF_8_MARK.length;
        }
    }

    private void refuseReturnsAsLineEnds(int lineEnd) {
        boolean onlyLine = ended && lineEnd == end;
        if (onlyLine && IntStream.range(start, end - 1).anyMatch(i -> buffer[i] == '\r')) {
            throw new CommandException(
                    "line 1 holds CRs, and the input has no LF; end its lines with LF or CRLF, or add --exact");
        }
    }

    private boolean startsWith(byte[] mark) {
        return Arrays.equals(buffer, start, Math.min(start + mark.length, end), mark, 0, mark.length);
    }

    private boolean fill() throws IOException {
        if (ended) {
            return false;
        }
        if (end - start > maxLineBytes + MARK_AND_LINE_END_BYTES) {
            throw tooLong();
        }
        if (end == buffer.length) {
            byte[] target = start == 0 ? new byte[2 * buffer.length] : buffer;
            System.arraycopy(buffer, start, target, 0, end - start);
            buffer = target;
            end -= start;
            start = 0;
        }
        int read = in.read(buffer, end, buffer.length - end);
        ended = read < 0;
        end += Math.max(read, 0);
        return !ended;
    }

    private CommandException tooLong() {
        return new CommandException("line %d is too large: the limit is %s (%d bytes); split it"
                .formatted(lineNumber + 1, Sizes.format(maxLineBytes), maxLineBytes));
    }
}

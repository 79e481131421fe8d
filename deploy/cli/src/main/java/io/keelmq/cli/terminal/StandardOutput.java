package io.keelmq.cli.terminal;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Pipe;
import java.util.Objects;

/** The process's standard output. Unlike {@code System.out} it reports a failed write, and says which kind. */
public final class StandardOutput extends OutputStream {
    /** Whoever read the output, such as {@code head}, has seen enough. That is no failure. */
    public static final class NoLongerReadException extends IOException {
        private NoLongerReadException(IOException cause) {
            super(cause);
        }
    }

    private final FileOutputStream out = new FileOutputStream(FileDescriptor.out);

    StandardOutput() {}

    @Override
    public void write(int oneByte) throws IOException {
        write(new byte[] {(byte) oneByte}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
        try {
            out.write(bytes, offset, length);
        } catch (IOException e) {
            throw isBrokenPipe(e)
                    ? new NoLongerReadException(e)
                    : new IOException("cannot write to standard output: " + e.getMessage(), e);
        }
    }

    /** Java gives only the system's message, in the user's language, so this breaks a pipe to learn its wording. */
    private static boolean isBrokenPipe(IOException failure) throws IOException {
        Pipe pipe = Pipe.open();
        pipe.source().close();
        try (Pipe.SinkChannel sink = pipe.sink()) {
            sink.write(ByteBuffer.allocate(1));
            return false;
        } catch (IOException brokenPipe) {
            return Objects.equals(brokenPipe.getMessage(), failure.getMessage());
        }
    }
}

package io.keelmq.store.log;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * The frame of the three small files beside the log.
 *
 * <pre>
 *  0  int32  magic
 *  4  int32  version
 *  8         contents
 * -4  int32  CRC32C of all the bytes before it
 * </pre>
 */
record SmallFile(Path path, int magic) {
    private static final int VERSION = 1;
    private static final int HEADER_BYTES = 8;
    private static final int FRAME_BYTES = HEADER_BYTES + Integer.BYTES;
    private static final int MAX_BYTES = 4096;

    /** The contents, or null if the file is missing or fails its checksum. */
    @Nullable
    ByteBuffer read() throws IOException {
        if (!Files.exists(path) || Files.size(path) < FRAME_BYTES || Files.size(path) > MAX_BYTES) {
            return null;
        }
        byte[] bytes = Files.readAllBytes(path);
        ByteBuffer file = ByteBuffer.wrap(bytes);
        if (file.getInt(0) != magic || file.getInt(bytes.length - Integer.BYTES) != crc(bytes)) {
            return null;
        }
        if (file.getInt(Integer.BYTES) != VERSION) {
            throw new IOException(path + " has version " + file.getInt(Integer.BYTES)
                    + ", which a newer KeelMQ wrote; run that version");
        }
        return file.slice(HEADER_BYTES, bytes.length - FRAME_BYTES);
    }

    /** Durably replaces the file. A crash leaves the old one or the new. */
    void replace(byte[] contents) throws IOException {
        Path temporary = path.resolveSibling(path.getFileName() + ".new");
        try (FileOutputStream out = new FileOutputStream(temporary.toFile())) {
            out.write(frame(contents));
            out.getFD().sync();
        }
        Files.move(temporary, path, StandardCopyOption.ATOMIC_MOVE);
        syncDirectory(path.resolveSibling("."));
    }

    void delete() throws IOException {
        if (Files.deleteIfExists(path)) {
            syncDirectory(path.resolveSibling("."));
        }
    }

    byte[] frame(byte[] contents) {
        byte[] bytes = new byte[contents.length + FRAME_BYTES];
        ByteBuffer.wrap(bytes).putInt(magic).putInt(VERSION).put(contents).putInt(crc(bytes));
        return bytes;
    }

    static void syncDirectory(Path dir) throws IOException {
        boolean interrupted = Thread.interrupted();
        try (FileChannel channel = FileChannel.open(dir)) {
            channel.force(true);
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private static int crc(byte[] bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes, 0, bytes.length - Integer.BYTES);
        return (int) crc.getValue();
    }
}

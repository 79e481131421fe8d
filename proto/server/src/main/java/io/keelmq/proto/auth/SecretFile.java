package io.keelmq.proto.auth;

import io.keelmq.proto.config.ConfigException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/** A UTF-8 file with a secret on each line. A BOM, blank lines and the spaces around a secret are no part of it. */
public final class SecretFile {
    private static final int MAX_BYTES = 16 * 1024;

    private SecretFile() {}

    /** At least one. No error shows anything of the content. */
    public static List<String> read(Path file) {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_BYTES + 1);
        } catch (NoSuchFileException e) {
            throw new ConfigException("the secret file " + file + " does not exist", e);
        } catch (IOException e) {
            throw new ConfigException("cannot read the secret file " + file + ": " + e, e);
        }
        String text = new String(bytes, StandardCharsets.UTF_8).replaceFirst("^\uFEFF", "");
        if (bytes.length > MAX_BYTES || text.isBlank() || text.contains("\uFFFD") || text.contains("\0")) {
            throw new ConfigException(file + " holds no secret; write it there as one line of UTF-8 text");
        }
        return text.lines().map(String::strip).filter(line -> !line.isEmpty()).toList();
    }
}

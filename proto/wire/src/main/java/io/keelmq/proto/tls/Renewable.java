package io.keelmq.proto.tls;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Something that is read from files, and read again once they have changed. Handshakes look, at most once a second, so it
 * needs no thread. What cannot be used, such as a certificate whose key has yet to be written, leaves the old in force.
 */
final class Renewable<T> {
    private static final Logger LOG = LoggerFactory.getLogger(Renewable.class);
    private static final long LOOK_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A pipe cannot be read twice, and opening it again would hang the handshake, so nothing beside one is renewed. */
    private static final String PIPE = "pipe";

    private final List<Path> files;
    private final Supplier<T> reader;
    private T value;
    private List<String> versions;
    private String complaint = "";
    private long lookedNanos = System.nanoTime();

    /** The reader throws an IllegalArgumentException of one line, and so does this if the first reading fails. */
    Renewable(List<Path> files, Supplier<T> reader) {
        this.files = files;
        this.reader = reader;
        versions = versionsOf(files);
        value = reader.get();
    }

    synchronized T get() {
        if (System.nanoTime() - lookedNanos >= LOOK_NANOS) {
            lookedNanos = System.nanoTime();
            renew(versionsOf(files));
        }
        return value;
    }

    private void renew(List<String> found) {
        if (found.equals(versions) || found.contains(PIPE)) {
            return;
        }
        try {
            value = reader.get();
            versions = found;
            complaint = "";
            LOG.info("New connections use the renewed {}", files.get(0));
        } catch (IllegalArgumentException e) {
            if (!complaint.equals(e.getMessage())) {
                complaint = String.valueOf(e.getMessage());
                LOG.warn("Going on with {} as it was: {}", files.get(0), complaint);
            }
        }
    }

    /** It follows links, which is how Kubernetes swaps a secret. */
    private static List<String> versionsOf(List<Path> files) {
        return files.stream().map(Renewable::versionOf).toList();
    }

    private static String versionOf(Path file) {
        try {
            BasicFileAttributes is = Files.readAttributes(file, BasicFileAttributes.class);
            return is.isRegularFile() ? is.fileKey() + " " + is.lastModifiedTime() + " " + is.size() : PIPE;
        } catch (IOException e) {
            return e.toString();
        }
    }
}

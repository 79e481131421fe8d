package io.keelmq.it.cluster;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Keeps the classes that have it from running at the same time in Maven's two JVMs. It is for those that use what a
 * machine has once: the usual ports of {@code keelmq dev}, or the test image.
 */
public final class TakesTurns implements BeforeAllCallback, AfterAllCallback {
    private FileChannel file;

    @Override
    public void beforeAll(ExtensionContext context) throws IOException {
        Path lock = Files.createDirectories(Path.of("target")).resolve("turn.lock");
        file = FileChannel.open(lock, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
        file.lock();
    }

    @Override
    public void afterAll(ExtensionContext context) throws IOException {
        if (file != null) {
            file.close();
        }
    }
}

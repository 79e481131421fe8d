package io.keelmq.cli.dev;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Keeps a second process out of a cluster's directory before its ZooKeeper could write there. */
record DirectoryLock(FileChannel file) implements AutoCloseable {
    static DirectoryLock take(Path directory) throws IOException {
        FileChannel file = FileChannel.open(directory.resolve("lock"), CREATE, WRITE);
        if (file.tryLock() == null) {
            file.close();
            throw new IOException(directory + " is in use by another process; stop that, or choose another --dir");
        }
        return new DirectoryLock(file);
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}

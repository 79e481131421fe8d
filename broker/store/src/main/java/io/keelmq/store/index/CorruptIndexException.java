package io.keelmq.store.index;

import java.io.IOException;

/** An index file is missing, short or fails a checksum. It never leaves this package: the file is rebuilt. */
final class CorruptIndexException extends IOException {
    final transient IndexFile file;

    CorruptIndexException(IndexFile file, String problem) {
        super("index file " + file.path + " " + problem);
        this.file = file;
    }
}

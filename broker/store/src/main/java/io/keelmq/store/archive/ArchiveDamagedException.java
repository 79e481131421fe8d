package io.keelmq.store.archive;

import java.io.IOException;

/** A page of an archive file fails its checksum. */
final class ArchiveDamagedException extends IOException {
    ArchiveDamagedException(ArchiveFile file, int page) {
        super(describe(file, page));
    }

    static String describe(ArchiveFile file, int page) {
        return "page " + page + " of archive file " + file.id() + " is damaged"
                + (page < file.firstLocalPage() ? " in the bucket, where it is object " + file.object() : "");
    }
}
